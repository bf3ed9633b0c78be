// The fallback reader knows no secrets. It writes a mark where its part of a log begins, and the next agent masks the
// log from that mark on.
import { existsSync, readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { StringDecoder } from 'node:string_decoder';
import { errnoOf, isBilletError } from '../../model/errors.ts';
import type { Mask } from '../../model/util/mask.ts';
import { replaceFile, StateFile } from '../../system/files/files.ts';

/** The name of the mark's file, which holds a log file's number and an offset in that file. */
export const UNMASKED = 'unmasked.json';

function readMark(path: string): [number, number] {
  try {
    return new StateFile<[number, number]>(path, 1, ['number']).read() ?? [0, 0];
  } catch (error) {
    // The fallback reader was killed while writing the mark, or the disk was full. Mask everything.
    if (isBilletError(error)) return [0, 0];
    throw error;
  }
}

/**
 * Masks what the fallback reader stored. Text before the mark does not move, so cursors stay valid. `files` maps
 * numbers to paths, oldest first.
 */
export function maskFallbackOutput(directory: string, files: Map<number, string>, mask: Mask): void {
  const mark = join(directory, UNMASKED);
  if (!existsSync(mark)) return;
  try {
    const [first, offset] = readMark(mark);
    const due = [...files].filter(([number, path]) => !mask.isEmpty && number >= first && existsSync(path));
    // A secret, or a character, may be split between two files.
    const [stream, decoder] = [mask.stream(), new StringDecoder()];
    for (const [index, [number, path]] of due.entries()) {
      const stored = readFileSync(path);
      const from = number === first ? offset : 0;
      let text = stream.push(decoder.write(stored.subarray(from)));
      if (index === due.length - 1) text += stream.flush() + decoder.end();
      const masked = Buffer.concat([stored.subarray(0, from), Buffer.from(text)]);
      if (!masked.equals(stored)) replaceFile(path, masked, { durable: false });
    }
    rmSync(mark);
  } catch (error) {
    // On a full disk the mark stays, so the next call tries again.
    if (errnoOf(error) === undefined) throw error;
  }
}
