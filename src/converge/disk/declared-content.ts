import { isWithin } from './paths.ts';

/**
 * The paths whose content the catalog sets. An archive does not take a change to one of them for the service's data.
 */
export class DeclaredContent {
  /** Paths that a resource writes whole, links or removes. */
  readonly written = new Set<string>();
  /** Directories that a resource copies from a source. */
  readonly copied = new Set<string>();
  /** Files of which a resource sets some lines. */
  readonly edited = new Set<string>();

  isWritten(path: string): boolean {
    return this.written.has(path) || [...this.copied].some((directory) => isWithin(directory, path));
  }

  has(path: string): boolean {
    return this.isWritten(path) || this.edited.has(path);
  }

  /** The written and edited paths below a directory. */
  below(directory: string): string[] {
    return [...new Set([...this.written, ...this.edited])].filter((path) => isWithin(directory, path)).sort();
  }
}
