// What an instance is created from: REMOTE:NAME, a file on the controller's host, or an image that LXD has.
import { BilletError } from '../../../model/errors.ts';
import { own, type Value } from '../../../model/value.ts';

export type Image = { file: string } | { name: string; server?: string };

const DEFAULT_IMAGE = 'images:debian/12';
/** The image servers, by the names that the `lxc` command gives them. */
const SERVERS: Record<string, string> = {
  images: 'https://images.lxd.canonical.com',
  ubuntu: 'https://cloud-images.ubuntu.com/releases',
  'ubuntu-minimal': 'https://cloud-images.ubuntu.com/minimal/releases',
};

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
