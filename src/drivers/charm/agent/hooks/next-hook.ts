// Which hooks are due: the difference between what a unit has seen and what is wanted, in Juju's order.
import type { CharmSpec } from '../../../../model/blueprint/charm.ts';
import { canonical, type Value } from '../../../../model/value.ts';
import { secretDeadlines, secretHooks } from '../secrets.ts';
import type { Books, Seen } from '../state.ts';
import { relationEndings, relationHooks, relationsCreated } from './relation-hooks.ts';

export interface Hook {
  name: string;
  relation?: { id: string; unit?: string; departing?: string };
  secret?: { id: string; label?: string; revision?: number };
  /** Goes to disk before the hook runs: what must be made good if it fails or is cut short. */
  begin?(books: Books): void;
  /** The books as the hook sees them. They count only if it succeeds. */
  apply(books: Books): void;
  /** Drops what only the hook itself still needed. */
  finish?(books: Books): void;
}

export interface Wanted {
  unit: string;
  address: string;
  options: Record<string, Value>;
  spec: CharmSpec;
  stopped: boolean;
  paused: boolean;
  restart: number;
  boot: string;
  now: number;
}

const STATUS_EVERY = 300_000;
const STOP = plain('stop', { started: undefined, halfway: false }, { halfway: true });

export function nextHook(books: Books, wanted: Wanted): Hook | undefined {
  for (const hook of dueHooks(books, wanted)) return hook;
  return undefined;
}

/** When time alone will make a hook due. */
export function nextDeadline(books: Books, { stopped, paused }: Wanted): number | undefined {
  const deadlines = [...secretDeadlines(books), ...(paused ? [] : [books.seen.statusAt + STATUS_EVERY])];
  return stopped || deadlines.length === 0 ? undefined : Math.min(...deadlines);
}

/** The next step in taking a unit away. */
export function nextLastHook({ seen }: Books, unit: string): Hook | undefined {
  for (const [id, relation] of Object.entries(seen.relations))
    for (const hook of relationEndings(id, relation, undefined, unit)) return hook;
  if (seen.started || seen.halfway) return STOP;
  return seen.installed ? plain('remove', { installed: false }) : undefined;
}

/** A hook that only changes what has been seen. */
function plain(name: string, after: Partial<Seen>, meanwhile: Partial<Seen> = {}): Hook {
  return { name, begin: ({ seen }) => Object.assign(seen, meanwhile), apply: ({ seen }) => Object.assign(seen, after) };
}

/** Only the first is sure to be due, since each changes what has been seen. */
function* dueHooks(books: Books, wanted: Wanted): Generator<Hook> {
  const { seen } = books;
  const { spec, stopped, restart, boot, now } = wanted;
  if (seen.upgrade && !stopped) yield plain('upgrade-charm', { upgrade: false, options: undefined });
  if ((seen.started || seen.halfway) && (stopped || restart > seen.restart)) yield STOP;
  if (stopped) return;
  if (!seen.installed) yield plain('install', { installed: true });
  yield* relationsCreated(books, wanted);

  const leads = books.application !== undefined;
  const role = leads ? `leader ${books.application?.term}` : canonical(spec.application.settings);
  if (seen.role !== role)
    yield plain(leads ? 'leader-elected' : 'leader-settings-changed', { role }, { role: undefined });
  const options = canonical([wanted.address, spec.charm.defaults, wanted.options]);
  if (seen.options !== options) yield plain('config-changed', { options }, { options: undefined });
  if (seen.started !== boot || seen.halfway)
    yield plain('start', { started: boot, halfway: false, statusAt: now }, { halfway: true, restart });

  yield* secretHooks(books, wanted);
  yield* relationHooks(books, spec);
  if (!wanted.paused && now >= seen.statusAt + STATUS_EVERY) yield plain('update-status', { statusAt: now });
}
