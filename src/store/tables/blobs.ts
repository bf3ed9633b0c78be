import { createHash, randomUUID } from 'node:crypto';
import { setImmediate } from 'node:timers/promises';
import { BilletError } from '../../model/errors.ts';
import type { Database } from '../schema.ts';
import { inPieces } from './chunks.ts';

const CHUNK_SIZE = 1 << 20;
/** A blob is uploaded before the deploy that uses it is recorded, so an unused one is kept this long. */
const GRACE = 3_600_000;

/** The files that blueprints name, by hash. They are stored in chunks, so that a large file costs little memory. */
export class Blobs {
  readonly #db: Database;

  constructor(db: Database) {
    this.#db = db;
  }

  /** Returns the hashes that are still to be uploaded. The others are safe from `prune` for a while. */
  async missing(hashes: string[], now: number): Promise<string[]> {
    const present = new Set<string>();
    for (const piece of inPieces(hashes)) {
      const rows = await this.#db
        .updateTable('blobs')
        .set({ touched_at: now })
        .where('sha256', 'in', piece)
        .returning('sha256')
        .execute();
      for (const { sha256 } of rows) present.add(sha256);
    }
    return hashes.filter((hash) => !present.has(hash));
  }

  async put(sha256: string, content: AsyncIterable<Uint8Array>, now: number): Promise<void> {
    const upload = randomUUID();
    const hash = createHash('sha256');
    let position = 0;
    let pending: Uint8Array[] = [];
    let size = 0;
    const flush = async (db: Database): Promise<void> => {
      const bytes = Buffer.concat(pending);
      [pending, size] = [[], 0];
      if (bytes.length > 0)
        await db.insertInto('blob_chunks').values({ upload, position: position++, bytes, created_at: now }).execute();
    };
    for await (const bytes of content) {
      hash.update(bytes);
      pending.push(bytes);
      size += bytes.length;
      if (size >= CHUNK_SIZE) await flush(this.#db);
    }
    if (hash.digest('hex') !== sha256) {
      throw new BilletError('conflict', 'a file changed while it was being read; deploy again');
    }
    await this.#db.transaction().execute(async (db) => {
      await flush(db);
      const chunks = await db.selectFrom('blob_chunks').select('position').where('upload', '=', upload).execute();
      // `prune` takes an upload that has lasted so long for a broken one.
      if (chunks.length < position)
        throw new BilletError('conflict', 'cannot store a file: its upload took over an hour; deploy again');
      await db
        .insertInto('blobs')
        .values({ sha256, upload, touched_at: now })
        .onConflict((conflict) => conflict.doNothing())
        .execute();
    });
  }

  async *read(sha256: string): AsyncGenerator<Buffer> {
    const blob = await this.#db.selectFrom('blobs').select('upload').where('sha256', '=', sha256).executeTakeFirst();
    if (!blob) throw new BilletError('not-found', `the store has no file with the hash ${sha256}; deploy again`);
    for (let position = 0; ; position++) {
      const chunk = await this.#db
        .selectFrom('blob_chunks')
        .select('bytes')
        .where('upload', '=', blob.upload)
        .where('position', '=', position)
        .executeTakeFirst();
      if (!chunk) return;
      yield Buffer.from(chunk.bytes);
      // The driver frees a result only once the event loop has turned.
      await setImmediate();
    }
  }

  /** Drops what no deployment uses, and what is left of broken uploads. */
  async prune(now: number): Promise<void> {
    const db = this.#db;
    await db
      .deleteFrom('blobs')
      .where('touched_at', '<', now - GRACE)
      .where('sha256', 'not in', db.selectFrom('blob_uses').select('id'))
      .execute();
    await db
      .deleteFrom('blob_chunks')
      .where('created_at', '<', now - GRACE)
      .where('upload', 'not in', db.selectFrom('blobs').select('upload'))
      .execute();
  }
}
