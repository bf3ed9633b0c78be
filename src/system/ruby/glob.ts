// Rewrites a pattern for one file name, as Ruby's fnmatch reads it, as a regular expression.

const literal = (char: string): string => char.replace(/\W/, '\\$&');

/** A range that runs backwards, such as `a-Z`, stands for its two ends. */
function setOf(bracketed: string): string {
  const negated = /^\[[!^]/.test(bracketed);
  const members = bracketed
    .slice(negated ? 2 : 1, -1)
    .replace(/\\?(.)(?:-\\?(.))?/gs, (_all, low, high = low) => literal(low) + (low < high ? '-' : '') + literal(high));
  return `[${negated ? '^' : ''}${members}]`;
}

/** The regular expression for a pattern. A wildcard matches a leading dot only with `dots`. */
export function globOf(pattern: string, { dots = false } = {}): RegExp {
  const source = pattern.replace(/\[[!^]?[^\]]+\]|\\?./gs, (part) => {
    if (part === '*' || part === '?') return part === '*' ? '.*' : '.';
    return part.length > 2 ? setOf(part) : literal(part.slice(-1));
  });
  return new RegExp(`^${dots || pattern.startsWith('.') ? '' : '(?!\\.)'}${source}$`, 's');
}
