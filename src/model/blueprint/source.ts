import { isRecord } from '../value.ts';

export interface SourceFile {
  kind: 'file';
  sha256: string;
  executable: boolean;
}

export interface SourceDirectory {
  kind: 'folder';
  entries: Record<string, SourceFile | SourceDirectory | { kind: 'link'; target: string }>;
}

/**
 * A file or directory that a blueprint names. Its bytes are sent separately, by hash, and the agent turns it into a
 * path.
 */
export type Source = { $source: SourceFile | SourceDirectory; name: string };

/** A source that a revision holds, with the application that uses it, and the title of its resource if it has one. */
export interface StoredSource {
  application: string;
  title?: unknown;
  source: Source;
}

export function isSource(value: unknown): value is Source {
  return isRecord(value) && '$source' in value;
}

/** The hash of each file that any source inside `value` holds. */
export function hashesIn(value: unknown): string[] {
  const hashes = new Set<string>();
  const visit = (entry: SourceDirectory['entries'][string]): void => {
    if (entry.kind === 'file') hashes.add(entry.sha256);
    if (entry.kind === 'folder') Object.values(entry.entries).forEach(visit);
  };
  const search = (part: unknown): void => {
    if (isSource(part)) visit(part.$source);
    else if (typeof part === 'object' && part !== null) Object.values(part).forEach(search);
  };
  search(value);
  return [...hashes];
}
