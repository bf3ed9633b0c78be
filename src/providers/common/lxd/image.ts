// Finds the image for a new instance, and uploads it to LXD if it is a file.
import { createHash } from 'node:crypto';
import { createReadStream } from 'node:fs';
import { stat } from 'node:fs/promises';
import { pipeline } from 'node:stream/promises';
import { messageOf } from '../../../model/errors.ts';
import { KeyedMutex } from '../../../system/mutex.ts';
import { type Api, rejection } from './api.ts';
import type { Image } from './image-name.ts';

/** Keeps machines that start together from each hashing and uploading the same file. */
const locks = new KeyedMutex();
/** The SHA-256 of each image file, by its path, size and modification time. */
const fingerprints = new Map<string, string>();

/**
 * Returns the `source` of a create call, after uploading a file that LXD lacks. `daemon` tells one LXD from another.
 */
export async function sourceOf(api: Api, image: Image, daemon: string): Promise<object> {
  if ('file' in image) return { type: 'image', fingerprint: await upload(api, image.file, daemon) };
  const { name, server } = image;
  if (server) return { type: 'image', mode: 'pull', protocol: 'simplestreams', server, alias: name };
  if (await api.find(`/images/aliases/${encodeURIComponent(name)}`)) return { type: 'image', alias: name };
  if (/^[\da-f]+$/.test(name) && (await api.find(`/images/${name}`))) return { type: 'image', fingerprint: name };
  throw rejection(`LXD has no image "${name}"; "lxc image list" shows those that it has`);
}

async function upload(api: Api, file: string, daemon: string): Promise<string> {
  const fingerprint = await locks.run(file, () => fingerprintOf(file));
  const isThere = (): Promise<unknown> => api.find(`/images/${fingerprint}`);
  await locks.run(`${daemon} ${fingerprint}`, async () => {
    if (await isThere()) return;
    await api.change('POST', '/images', createReadStream(file)).catch(async (error) => {
      // Another controller may have uploaded the same image meanwhile.
      if (!(await isThere())) throw error;
    });
  });
  return fingerprint;
}

async function fingerprintOf(file: string): Promise<string> {
  try {
    const { size, mtimeMs } = await stat(file);
    const key = `${file} ${size} ${mtimeMs}`;
    const known = fingerprints.get(key);
    if (known) return known;
    const hash = createHash('sha256');
    await pipeline(createReadStream(file, { highWaterMark: 1 << 20 }), hash);
    const fingerprint = hash.digest('hex');
    fingerprints.set(key, fingerprint);
    return fingerprint;
  } catch (error) {
    throw rejection(`cannot read the image ${file}: ${messageOf(error)}`);
  }
}
