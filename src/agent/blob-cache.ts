import { createHash } from 'node:crypto';
import { constants, createReadStream, existsSync, mkdirSync, readdirSync, rmSync, statSync, utimesSync } from 'node:fs';
import { chmod, copyFile, open, rename } from 'node:fs/promises';
import { hostname } from 'node:os';
import { join } from 'node:path';
import { BilletError, messageOf } from '../model/errors.ts';

/** How long an unused blob is kept, because a blob arrives before the assignment that uses it. */
const KEEP_UNUSED_MS = 600_000;

/** The files that the controller has sent for this machine's units, stored by hash. */
export class BlobCache {
  readonly #directory: string;

  constructor(directory: string) {
    this.#directory = directory;
    mkdirSync(directory, { recursive: true });
  }

  /** The hashes that are not in the cache. The blobs that are present count as just used, so `prune` keeps them. */
  missing(hashes: string[]): string[] {
    const now = new Date();
    return hashes.filter((hash) => {
      const present = existsSync(this.#path(hash));
      if (present) utimesSync(this.#path(hash), now, now);
      return !present;
    });
  }

  /** Appends a piece to a blob. An empty piece ends the blob, which is then checked against its hash. */
  async put({ sha256, offset, base64 }: { sha256: string; offset: number; base64: string }): Promise<void> {
    const partial = `${this.#path(sha256)}.partial`;
    const file = await open(partial, offset === 0 ? 'w' : 'a');
    try {
      await (base64 ? file.appendFile(Buffer.from(base64, 'base64')) : file.sync());
    } catch (error) {
      rmSync(partial);
      throw new BilletError('failed', `cannot keep a file in ${this.#directory} on ${hostname()}: ${messageOf(error)}`);
    } finally {
      await file.close();
    }
    if (base64) return;
    const hash = createHash('sha256');
    for await (const bytes of createReadStream(partial)) hash.update(bytes);
    if (hash.digest('hex') !== sha256) throw new BilletError('failed', `the file ${sha256} arrived damaged`);
    await rename(partial, this.#path(sha256));
  }

  async copyTo(sha256: string, path: string, mode: number): Promise<void> {
    await copyFile(this.#path(sha256), path, constants.COPYFILE_FICLONE);
    await chmod(path, mode);
  }

  prune(used: Set<string>): void {
    for (const name of readdirSync(this.#directory)) {
      const path = join(this.#directory, name);
      if (!used.has(name) && statSync(path).mtimeMs < Date.now() - KEEP_UNUSED_MS) rmSync(path);
    }
  }

  #path(sha256: string): string {
    if (!/^[0-9a-f]{64}$/.test(sha256)) throw new BilletError('invalid', `"${sha256}" is not a hash`);
    return join(this.#directory, sha256);
  }
}
