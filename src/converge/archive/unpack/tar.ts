import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { createReadStream } from 'node:fs';
import { pipeline } from 'node:stream/promises';
import { createGunzip } from 'node:zlib';
import { extract } from 'tar-stream';
import { findProgram, TOOL_ENV } from '../../os/commands.ts';
import type { ArchiveEntry } from './archive-entry.ts';

const GZIP = '1f8b';
/** The compressions that Node lacks, by their first bytes. */
const PROGRAMS = Object.entries({ xz: 'fd377a585a00', bzip2: '425a68', zstd: '28b52ffd' });

async function feed(path: string, magic: string, tar: NodeJS.WritableStream): Promise<void> {
  const [program] = PROGRAMS.find(([, start]) => magic.startsWith(start)) ?? [];
  if (magic.startsWith(GZIP)) return pipeline(createReadStream(path), createGunzip(), tar);
  if (!program) return pipeline(createReadStream(path), tar);
  if (!findProgram(program)) throw new Error(`it needs the program ${program}, which is not installed`);
  const child = spawn(program, ['-dc'], { env: TOOL_ENV, stdio: ['pipe', 'pipe', 'ignore'] });
  try {
    const [[code]] = await Promise.all([
      once(child, 'close'),
      pipeline(createReadStream(path), child.stdin),
      pipeline(child.stdout, tar),
    ]);
    if (code !== 0) throw new Error(`${program} found it damaged`);
  } finally {
    child.kill();
  }
}

export async function* tarEntries(path: string, magic: string): AsyncGenerator<ArchiveEntry> {
  const tar = extract({ allowUnknownFormat: true } as object);
  const fed = feed(path, magic, tar);
  fed.catch((error) => tar.destroy(error));
  try {
    for await (const member of tar) {
      const { name, type, mode = 0o644, mtime, linkname } = member.header;
      const entry = { path: name, mode, modified: mtime };
      if (type === 'file' || type === 'contiguous-file')
        yield { ...entry, kind: 'file', bytes: member as AsyncIterable<Buffer> };
      else if (type === 'symlink') yield { ...entry, kind: 'link', target: linkname ?? '' };
      else if (type === 'link') yield { ...entry, kind: 'hard link', target: linkname ?? '' };
      else yield { ...entry, kind: type === 'directory' ? 'directory' : 'special file' };
      if (!member.destroyed) member.resume();
    }
  } catch (error) {
    const foreign = error instanceof Error && /^(Invalid tar header|Unexpected end of data)/.test(error.message);
    throw foreign ? new Error('it is damaged, or is neither a tar nor a zip archive') : error;
  }
  await fed;
}
