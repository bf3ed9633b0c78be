// The page follows the system's choice of light or dark, until the reader makes another.
const KEY = 'billet.theme';
const { dataset } = document.documentElement;

dataset.theme = localStorage.getItem(KEY) ?? '';

/** Switches between light and dark. Switching to the system's theme makes the page follow the system again. */
export function switchTheme(): void {
  const system = matchMedia('(prefers-color-scheme: dark)').matches ? 'dark' : 'light';
  const next = (dataset.theme || system) === 'dark' ? 'light' : 'dark';
  dataset.theme = next === system ? '' : next;
  localStorage.setItem(KEY, dataset.theme);
}
