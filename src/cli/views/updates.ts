// The part of `plan` that says how each application changes, and which units restart.
import { type Colours, oneLine } from '../output.ts';

const MAX_DIFF_LINES = 60;
const MAX_UNITS_SHOWN = 20;

export function renderUpdates(
  diffs: Record<string, string[]> | undefined,
  restarts: string[] | undefined,
  colours: Colours,
): string {
  if (!diffs || !restarts) return '';
  const paints: Record<string, (text: string) => string> = { '+': colours.green, '-': colours.red };
  const sections = Object.entries(diffs).map(([application, lines]) => {
    const shown = lines
      .slice(0, MAX_DIFF_LINES)
      .map((line) => (paints[line.charAt(0)] ?? colours.yellow)(oneLine(line)));
    const rest =
      lines.length > shown.length
        ? [colours.dim(`  … and ${lines.length - shown.length} more lines; --json has them all`)]
        : [];
    return [colours.bold(`Changes in ${application}`), ...shown, ...rest].join('\n');
  });
  const more = restarts.length > MAX_UNITS_SHOWN ? ` and ${restarts.length - MAX_UNITS_SHOWN} more` : '';
  const units = restarts.length > 0 ? `${restarts.slice(0, MAX_UNITS_SHOWN).join(', ')}${more}` : 'none';
  return `${[...sections, `${colours.bold('Units that restart:')} ${units}`].join('\n\n')}\n\n`;
}
