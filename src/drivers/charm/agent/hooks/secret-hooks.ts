// The hooks about secrets: changed, expired, rotate and remove.
import { HOUR, managedSecrets, ownSecrets, ROTATIONS, readableSecrets } from '../secrets.ts';
import type { CharmState } from '../state.ts';
import type { Hook, Wanted } from './hook.ts';

function hasRun({ seen }: CharmState, id: string, name: string, revision: number): boolean {
  return seen.secrets[id]?.includes(`${name} ${revision}`) ?? false;
}

/** The times at which the unit's secrets expire or are due for rotation. */
export function secretDeadlines(state: CharmState): number[] {
  const deadlines: number[] = [];
  for (const [id, { expires, rotation, latest }] of Object.entries(managedSecrets(state))) {
    if (expires !== undefined && !hasRun(state, id, 'secret-expired', latest)) deadlines.push(expires);
    if (rotation) deadlines.push(rotation.next);
  }
  return deadlines;
}

export function* secretHooks(state: CharmState, { spec, now }: Wanted): Generator<Hook> {
  const { tracked } = state.holdings;
  const own = ownSecrets(state, spec);
  function* once(name: string, id: string, revision: number): Generator<Hook> {
    if (hasRun(state, id, name, revision)) return;
    const secret = { id, label: own[id]?.label ?? tracked[id]?.label, ...(name !== 'secret-changed' && { revision }) };
    const apply = ({ seen }: CharmState): void => {
      seen.secrets[id] = [...(seen.secrets[id] ?? []), `${name} ${revision}`];
    };
    yield { name, secret, apply };
  }

  for (const [id, { latest }] of Object.entries(readableSecrets(state, spec)))
    if (latest > (tracked[id]?.revision ?? latest)) yield* once('secret-changed', id, latest);
  for (const [id, { label, latest, revisions, expires, rotation }] of Object.entries(managedSecrets(state))) {
    if (expires !== undefined && expires <= now) yield* once('secret-expired', id, latest);
    if (rotation && rotation.next <= now) {
      const next = { ...rotation, next: now + (ROTATIONS[rotation.policy] ?? HOUR) };
      yield {
        name: 'secret-rotate',
        secret: { id, label },
        apply: (draft) => Object.assign(managedSecrets(draft)[id] ?? {}, { rotation: next }),
      };
    }
    // The controller cannot say who reads a secret until it has heard of that secret.
    const inUse = spec.secretsInUse[id];
    if (!inUse) continue;
    const needed = [latest, tracked[id]?.revision, ...inUse];
    for (const revision of Object.keys(revisions).map(Number))
      if (!needed.includes(revision)) yield* once('secret-remove', id, revision);
  }
}
