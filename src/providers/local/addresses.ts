import { createHash } from 'node:crypto';
import { existsSync, mkdirSync, readFileSync, readlinkSync, rmSync, symlinkSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { errnoOf } from '../../model/errors.ts';

// Homes share no file, so they cannot agree on ranges. An address is drawn from all 16 million by the machine's
// random token, and skipped if this home has claimed it or anything on the host has a socket on it.

/** Claims a loopback address for the machine in `directory`. A repeated call returns the same address. */
export function claimAddress(directory: string, token: string): string {
  const own = join(directory, 'address');
  const claims = claimsBeside(directory);
  mkdirSync(claims, { recursive: true });
  for (let attempt = 0; ; attempt++) {
    const [a = 0, b = 0, c = 0] = createHash('sha256').update(`${token}/${attempt}`).digest();
    const octets = [127, 1 + (a % 254), b, 1 + (c % 254)];
    const address = octets.join('.');
    const holder = linkTarget(join(claims, address));
    if (holder === basename(directory)) return address;
    if (holder !== undefined || isInUse(octets)) continue;
    // The machine's own link is written first, so that a release after a crash here still finds the claim.
    rmSync(own, { force: true });
    symlinkSync(address, own);
    symlinkSync(basename(directory), join(claims, address));
    return address;
  }
}

export function releaseAddress(directory: string): void {
  const address = linkTarget(join(directory, 'address'));
  if (address) rmSync(join(claimsBeside(directory), address), { force: true });
}

function claimsBeside(directory: string): string {
  return join(dirname(dirname(directory)), 'addresses');
}

function linkTarget(path: string): string | undefined {
  try {
    return readlinkSync(path);
  } catch (error) {
    if (errnoOf(error) === 'ENOENT') return undefined;
    throw error;
  }
}

function isInUse(octets: number[]): boolean {
  const hex = Buffer.from(octets.toReversed()).toString('hex').toUpperCase();
  return ['/proc/net/tcp', '/proc/net/tcp6'].some(
    (table) => existsSync(table) && readFileSync(table, 'latin1').includes(`${hex}:`),
  );
}
