// Decides which hook is due: the first difference, in Juju's order, between what the charm has seen and what is wanted.

import { canonical } from '../../../../model/value.ts';
import type { CharmState, Seen } from '../state.ts';
import type { Hook, Wanted } from './hook.ts';
import { relationEndings, relationHooks, relationsCreated } from './relation-hooks.ts';
import { secretDeadlines, secretHooks } from './secret-hooks.ts';

const UPDATE_STATUS_INTERVAL_MS = 300_000;
const STOP = simpleHook('stop', { started: undefined, halfway: false }, { halfway: true });

type Step =
  /** Take up or give up the application's data, as the unit becomes or ceases to be the leader. */
  { kind: 'leadership'; application: CharmState['application'] } | { kind: 'unpack' } | { kind: 'hook'; hook: Hook };

/** What a unit does next, or undefined if it is up to date. `hasFiles` says that the wanted charm is unpacked. */
export function nextStep(state: CharmState, wanted: Wanted, hasFiles: boolean): Step | undefined {
  const { leader, application: holdings } = wanted.spec;
  const application = leader.unit === wanted.unit ? { term: leader.term, holdings } : undefined;
  if (state.application?.term !== application?.term) return { kind: 'leadership', application };
  if (!hasFiles && !wanted.stopped) return { kind: 'unpack' };
  const hook = nextHook(state, wanted);
  return hook && { kind: 'hook', hook };
}

export function nextHook(state: CharmState, wanted: Wanted): Hook | undefined {
  for (const hook of dueHooks(state, wanted)) return hook;
  return undefined;
}

/** When the next hook falls due by time alone. */
export function nextDeadline(state: CharmState, { stopped, paused }: Wanted): number | undefined {
  if (stopped) return undefined;
  const deadlines = secretDeadlines(state);
  if (!paused) deadlines.push(state.seen.statusAt + UPDATE_STATUS_INTERVAL_MS);
  return deadlines.length === 0 ? undefined : Math.min(...deadlines);
}

/** The next hook of a unit that is being removed. */
export function nextRemovalHook({ seen }: CharmState, unit: string): Hook | undefined {
  for (const [id, relation] of Object.entries(seen.relations))
    for (const hook of relationEndings(id, relation, undefined, unit)) return hook;
  if (seen.started || seen.halfway) return STOP;
  return seen.installed ? simpleHook('remove', { installed: false }) : undefined;
}

/** A hook that only updates `seen`: with `meanwhile` before it runs, and with `after` if it succeeds. */
function simpleHook(name: string, after: Partial<Seen>, meanwhile: Partial<Seen> = {}): Hook {
  return { name, begin: ({ seen }) => Object.assign(seen, meanwhile), apply: ({ seen }) => Object.assign(seen, after) };
}

/** The due hooks, in order. Only the first is certain, because each hook changes what the charm has seen. */
function* dueHooks(state: CharmState, wanted: Wanted): Generator<Hook> {
  const { seen } = state;
  const { spec, stopped, restart, boot, now } = wanted;
  if (seen.upgrade && !stopped) yield simpleHook('upgrade-charm', { upgrade: false, options: undefined });
  if ((seen.started || seen.halfway) && (stopped || restart > seen.restart)) yield STOP;
  if (stopped) return;
  if (!seen.installed) yield simpleHook('install', { installed: true });
  yield* relationsCreated(state, wanted);

  const leads = state.application !== undefined;
  const role = leads ? `leader ${state.application?.term}` : canonical(spec.application.settings);
  if (seen.role !== role)
    yield simpleHook(leads ? 'leader-elected' : 'leader-settings-changed', { role }, { role: undefined });
  const options = canonical([wanted.address, spec.charm.defaults, wanted.options]);
  if (seen.options !== options) yield simpleHook('config-changed', { options }, { options: undefined });
  if (seen.started !== boot || seen.halfway)
    yield simpleHook('start', { started: boot, halfway: false, statusAt: now }, { halfway: true, restart });

  yield* secretHooks(state, wanted);
  yield* relationHooks(state, spec);
  if (!wanted.paused && now >= seen.statusAt + UPDATE_STATUS_INTERVAL_MS)
    yield simpleHook('update-status', { statusAt: now });
}
