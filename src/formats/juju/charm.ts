/** `ubuntu`, `ch:ubuntu`, `cs:xenial/ubuntu-12`, `cs:~owner/ubuntu`, `ch:amd64/jammy/ubuntu-24`. */
const UBUNTU = /^((cs|ch):)?(~[\w.+-]+\/)?([a-z][a-z\d]*\/){0,2}ubuntu(-\d+)?$/;

export function charmName(written: string): string {
  return UBUNTU.test(written.trim()) ? 'ubuntu' : written.trim();
}
