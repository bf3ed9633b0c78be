// How a bundle names a charm.

/** Matches a charm in a store: `mysql`, `ch:mysql`, `cs:~owner/xenial/mysql-58`, `ch:amd64/jammy/mysql-24`. */
const IN_STORE = /^(?:(?:cs|ch):)?(?:~[\w.+-]+\/)?(?:[a-z][a-z\d]*\/){0,2}([a-z][a-z\d-]*?)(?:-\d+)?$/;

export function isPath(written: string): boolean {
  return /^[./]|\.charm$/.test(written);
}

/** A store charm's name, without its owner, series and revision. */
export function storeName(written: string): string | undefined {
  return IN_STORE.exec(written)?.[1];
}

export function charmName(written: string): string {
  return storeName(written.trim()) === 'ubuntu' ? 'ubuntu' : written.trim();
}
