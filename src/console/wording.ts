// Numbers, times and lists as people read them.
const NUMBER = new Intl.NumberFormat('en', { maximumFractionDigits: 2 });
const COMPACT = new Intl.NumberFormat('en', { notation: 'compact', maximumSignificantDigits: 4 });
const SMALL = new Intl.NumberFormat('en', { maximumSignificantDigits: 3 });

export function number(value: number): string {
  return NUMBER.format(value);
}

/** Formats a metric's value, which may be of any size. */
export function measure(value: number): string {
  const size = Math.abs(value);
  if (size >= 1e6) return COMPACT.format(value);
  return (size < 1 ? SMALL : NUMBER).format(value);
}

export function counted(count: number, noun: string): string {
  return `${number(count)} ${noun}${count === 1 ? '' : 's'}`;
}

export function listed(names: string[], most = 12): string {
  const more = names.length > most ? ` and ${number(names.length - most)} more` : '';
  return names.slice(0, most).join(', ') + more;
}

export function duration(milliseconds: number): string {
  const seconds = Math.max(0, milliseconds) / 1000;
  if (seconds < 1) return `${Math.round(seconds * 1000)} ms`;
  if (seconds < 60) return `${seconds.toFixed(seconds < 10 ? 1 : 0)} s`;
  const minutes = Math.floor(seconds / 60);
  if (minutes < 60) return `${minutes} min ${Math.floor(seconds % 60)} s`;
  return `${Math.floor(minutes / 60)} h ${minutes % 60} min`;
}

export function ago(milliseconds: number): string {
  const minutes = Math.floor(milliseconds / 60_000);
  if (minutes < 1) return 'just now';
  if (minutes < 60) return `${minutes} min ago`;
  return minutes < 24 * 60 ? `${Math.floor(minutes / 60)} h ago` : `${counted(Math.floor(minutes / 1440), 'day')} ago`;
}

/** Capitalises the first word, unless it is a name such as `web/0`. */
export function capitalised(text: string): string {
  return text.replace(/^[a-z](?=[a-z]*(\s|$))/, (letter) => letter.toUpperCase());
}

/** Whether each word of `query` is in one of the texts. */
export function matcher(query: string): (...texts: (string | undefined)[]) => boolean {
  const words = query.toLowerCase().split(/\s+/).filter(Boolean);
  return (...texts) => words.every((word) => texts.some((text) => text?.toLowerCase().includes(word)));
}
