// The secrets that a unit can reach, and the hooks that they call for.
import type { CharmSpec, Databag, OwnedSecret, SecretContent } from '../../../model/blueprint/charm.ts';
import { MIN_SECRET_LENGTH } from '../../../model/util/mask.ts';
import type { Hook, Wanted } from './hooks/next-hook.ts';
import { type Books, sharedHoldings } from './state.ts';

const HOUR = 3_600_000;
export const ROTATIONS: Record<string, number> = {
  hourly: HOUR,
  daily: 24 * HOUR,
  weekly: 7 * 24 * HOUR,
  monthly: 30 * 24 * HOUR,
  quarterly: 91 * 24 * HOUR,
  yearly: 365 * 24 * HOUR,
};

/** Ends the key of a value that is stored as base64. No key that a charm chooses can have it. */
export const BASE64 = '#base64';

/** What to mask of a secret's content. Charms keep settings such as `tls=no` there too, so short values are left out. */
export function textsOf(content: Databag): string[] {
  return Object.entries(content)
    .flatMap(([key, value]) => (key.endsWith(BASE64) ? [value, Buffer.from(value, 'base64').toString()] : [value]))
    .filter((text) => text.trim().length >= MIN_SECRET_LENGTH);
}

/** Those that it may change: its own, and its application's while it leads. */
export function managedSecrets({ holdings, application }: Books): Record<string, OwnedSecret> {
  return { ...holdings.secrets, ...application?.holdings.secrets };
}

/** Those that it knows by their owner's label. */
export function ownSecrets(books: Books, spec: CharmSpec): Record<string, OwnedSecret> {
  return { ...books.holdings.secrets, ...sharedHoldings(books, spec).secrets };
}

export function readableSecrets(books: Books, spec: CharmSpec): Record<string, SecretContent> {
  return { ...spec.secrets, ...ownSecrets(books, spec) };
}

export function secretUri({ model }: CharmSpec, id: string): string {
  return `secret://${model.uuid}/${id}`;
}

function hasRun({ seen }: Books, id: string, name: string, revision: number): boolean {
  return seen.secrets[id]?.includes(`${name} ${revision}`) ?? false;
}

export function secretDeadlines(books: Books): number[] {
  return Object.entries(managedSecrets(books)).flatMap(([id, { expires, rotation, latest }]) => [
    ...(expires === undefined || hasRun(books, id, 'secret-expired', latest) ? [] : [expires]),
    ...(rotation ? [rotation.next] : []),
  ]);
}

export function* secretHooks(books: Books, { spec, now }: Wanted): Generator<Hook> {
  const { tracked } = books.holdings;
  const own = ownSecrets(books, spec);
  function* once(name: string, id: string, revision: number): Generator<Hook> {
    if (hasRun(books, id, name, revision)) return;
    const secret = { id, label: own[id]?.label ?? tracked[id]?.label, ...(name !== 'secret-changed' && { revision }) };
    const apply = ({ seen }: Books): void => {
      seen.secrets[id] = [...(seen.secrets[id] ?? []), `${name} ${revision}`];
    };
    yield { name, secret, apply };
  }

  for (const [id, { latest }] of Object.entries(readableSecrets(books, spec)))
    if (latest > (tracked[id]?.revision ?? latest)) yield* once('secret-changed', id, latest);
  for (const [id, { label, latest, revisions, expires, rotation }] of Object.entries(managedSecrets(books))) {
    if (expires !== undefined && expires <= now) yield* once('secret-expired', id, latest);
    if (rotation && rotation.next <= now) {
      const next = { ...rotation, next: now + (ROTATIONS[rotation.policy] ?? HOUR) };
      yield {
        name: 'secret-rotate',
        secret: { id, label },
        apply: (draft) => Object.assign(managedSecrets(draft)[id] ?? {}, { rotation: next }),
      };
    }
    // Until the controller has heard of the secret, it cannot say who reads it.
    const inUse = spec.secretsInUse[id];
    for (const revision of inUse ? Object.keys(revisions).map(Number) : [])
      if (![latest, tracked[id]?.revision, ...(inUse ?? [])].includes(revision))
        yield* once('secret-remove', id, revision);
  }
}
