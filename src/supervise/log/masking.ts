// The stand-in knows no secrets. It marks where its part of a log begins, and the next agent masks from there on.
import { existsSync, readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { StringDecoder } from 'node:string_decoder';
import { errnoOf, isBilletError } from '../../model/errors.ts';
import type { Mask } from '../../model/util/mask.ts';
import { replaceFile, StateFile } from '../../system/files/files.ts';

/** The mark's file. It holds a log file's number, and an offset in it. */
export const UNMASKED = 'unmasked.json';

function readMark(path: string): [number, number] {
  try {
    return new StateFile<[number, number]>(path, 1, ['number']).read() ?? [0, 0];
  } catch (error) {
    // The stand-in was dismissed as it wrote the mark, or the disk was full.
    if (isBilletError(error)) return [0, 0];
    throw error;
  }
}

/** What comes before the mark keeps its place, so cursors stay good. `files` are by number, oldest first. */
export function maskUnattended(folder: string, files: Map<number, string>, mask: Mask): void {
  const mark = join(folder, UNMASKED);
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
    // On a full disk the mark stays, for another try.
    if (errnoOf(error) === undefined) throw error;
  }
}
