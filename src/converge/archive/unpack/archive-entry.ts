/** One member of an archive or of a directory. Its bytes must be read before the next entry is asked for. */
export type ArchiveEntry = { path: string; mode: number; modified?: Date } & (
  | { kind: 'file'; bytes: Iterable<Buffer> | AsyncIterable<Buffer> }
  | { kind: 'link' | 'hard link'; target: string }
  | { kind: 'directory' | 'special file' }
);
