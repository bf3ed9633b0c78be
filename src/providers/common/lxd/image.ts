// What an instance is made from: REMOTE:NAME, a file on the controller's machine, or an image that LXD has.
import { createHash } from 'node:crypto';
import { createReadStream } from 'node:fs';
import { stat } from 'node:fs/promises';
import { pipeline } from 'node:stream/promises';
import { BilletError, messageOf } from '../../../model/errors.ts';
import { own, type Value } from '../../../model/value.ts';
import { inTurn } from '../../turns.ts';
import { type Api, refusal } from './api.ts';

export type Image = { file: string } | { name: string; server?: string };

const DEFAULT_IMAGE = 'images:debian/12';
/** The names that the `lxc` command gives them. */
const SERVERS: Record<string, string> = {
  images: 'https://images.lxd.canonical.com',
  ubuntu: 'https://cloud-images.ubuntu.com/releases',
  'ubuntu-minimal': 'https://cloud-images.ubuntu.com/minimal/releases',
};

/** By path, size and time of change. */
const fingerprints = new Map<string, string>();

export function parseImage(setting: Value = DEFAULT_IMAGE): Image {
  const refuse = (why: string): BilletError =>
    new BilletError('invalid', `cannot use the image ${JSON.stringify(setting)}: ${why}`);
  if (typeof setting !== 'string' || !setting) throw refuse('write an alias, REMOTE:NAME or the path of a file');
  if (setting.startsWith('/')) return { file: setting };
  if (/^[.~]/.test(setting)) throw refuse('give the whole path of the file, from /');
  const [, remote = 'local', name = ''] = /^(?:([^:]*):)?(.*)$/s.exec(setting) ?? [];
  if (!name) throw refuse('put the name of an image after the colon');
  if (remote === 'local') return { name };
  const server = own(SERVERS, remote);
  if (server) return { name, server };
  const known = Object.keys(SERVERS).join(', ');
  throw refuse(`billet knows the remotes ${known}; from any other, use "lxc image copy" and name the copy`);
}

/** The `source` of a create call. `daemon` tells one LXD from another. */
export async function sourceOf(api: Api, image: Image, daemon: string): Promise<object> {
  if ('file' in image) return { type: 'image', fingerprint: await upload(api, image.file, daemon) };
  const { name, server } = image;
  if (server) return { type: 'image', mode: 'pull', protocol: 'simplestreams', server, alias: name };
  if (await api.find(`/images/aliases/${encodeURIComponent(name)}`)) return { type: 'image', alias: name };
  if (/^[\da-f]+$/.test(name) && (await api.find(`/images/${name}`))) return { type: 'image', fingerprint: name };
  throw refusal(`LXD has no image "${name}"; "lxc image list" shows those that it has`);
}

async function upload(api: Api, file: string, daemon: string): Promise<string> {
  const fingerprint = await inTurn(file, () => fingerprintOf(file));
  const isThere = (): Promise<unknown> => api.find(`/images/${fingerprint}`);
  await inTurn(`${daemon} ${fingerprint}`, async () => {
    if (await isThere()) return;
    await api.change('POST', '/images', createReadStream(file)).catch(async (error) => {
      // Somebody else may have been quicker.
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
    throw refusal(`cannot read the image ${file}: ${messageOf(error)}`);
  }
}
