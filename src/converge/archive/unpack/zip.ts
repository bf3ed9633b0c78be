import { isUtf8 } from 'node:buffer';
import { once } from 'node:events';
import { constants } from 'node:fs';
import type { Readable } from 'node:stream';
import { promisify } from 'node:util';
import zlib from 'node:zlib';
import { type Entry, getFileNameLowLevel, type Options, open, type ZipFile } from 'yauzl';
import type { ArchiveEntry } from './archive-entry.ts';

const LONGEST_TARGET = 4096;
const UTF8_FLAG = 0x800;

/** A member's name. Many programs write names in UTF-8 without setting the flag that says so. */
function nameOf({ generalPurposeBitFlag: flags, fileNameRaw: name, extraFields }: Entry): string {
  return getFileNameLowLevel(isUtf8(name) ? flags | UTF8_FLAG : flags, name, extraFields, false);
}

/** A member's bytes, with a check of its CRC, which yauzl leaves to its caller. */
async function* bytesOf(zip: ZipFile, member: Entry): AsyncGenerator<Buffer> {
  const stream = await promisify<Entry, Readable>(zip.openReadStream).call(zip, member);
  let sum = 0;
  for await (const chunk of stream) {
    sum = zlib.crc32(chunk, sum);
    yield chunk;
  }
  if (sum !== member.crc32) throw new Error(`its member "${nameOf(member)}" is damaged`);
}

export async function* zipEntries(path: string): AsyncGenerator<ArchiveEntry> {
  const zip = await promisify<string, Options, ZipFile>(open)(path, { lazyEntries: true, autoClose: false });
  try {
    for (let left = zip.entryCount; left > 0; left--) {
      const next = once(zip, 'entry');
      zip.readEntry();
      const [member] = (await next) as [Entry];
      const unixMode = member.externalFileAttributes >>> 16;
      const isDirectory = nameOf(member).endsWith('/');
      const mode = unixMode & 0o777 || (isDirectory ? 0o755 : 0o644);
      const entry = { path: nameOf(member), mode, modified: member.getLastModDate() };
      if (isDirectory) yield { ...entry, kind: 'directory' };
      else if ((unixMode & constants.S_IFMT) === constants.S_IFLNK && member.uncompressedSize <= LONGEST_TARGET) {
        const pieces = [];
        for await (const piece of bytesOf(zip, member)) pieces.push(piece);
        yield { ...entry, kind: 'link', target: Buffer.concat(pieces).toString() };
      } else yield { ...entry, kind: 'file', bytes: bytesOf(zip, member) };
    }
  } finally {
    zip.close();
  }
}
