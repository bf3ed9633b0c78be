// The hooks of a relation: created, then joined, changed and departed for each unit, and broken last.
import { addressDatabag, type CharmSpec, type RelationView } from '../../../../model/blueprint/charm.ts';
import { applicationOf } from '../../../../model/names.ts';
import { same } from '../../../../model/value.ts';
import { applicationData, type CharmState, type SeenRelation } from '../state.ts';
import type { Hook, Wanted } from './hook.ts';

type Edit = (relation: SeenRelation) => unknown;

function hookOn(
  id: string,
  { endpoint }: SeenRelation,
  event: string,
  { begin, apply, ...about }: { unit?: string; departing?: string; begin?: Edit; apply: Edit },
): Hook {
  const on = (edit: Edit | undefined) => (state: CharmState) => void edit?.(state.seen.relations[id] as SeenRelation);
  return { name: `${endpoint}-relation-${event}`, relation: { id, ...about }, begin: on(begin), apply: on(apply) };
}

export function* relationsCreated({ seen }: CharmState, { spec, unit, address }: Wanted): Generator<Hook> {
  for (const [id, { endpoint, application }] of Object.entries(spec.relations)) {
    if (seen.relations[id]?.created) continue;
    const isPeer = application === applicationOf(unit);
    const relation = { endpoint, application, isPeer, created: false, data: {}, units: {} };
    yield {
      name: `${endpoint}-relation-created`,
      relation: { id },
      begin: (state) => (state.seen.relations[id] = relation),
      apply(state) {
        state.seen.relations[id] = { ...relation, created: true };
        state.holdings.relations[id] = addressDatabag(address);
      },
    };
  }
}

export function* relationHooks(state: CharmState, spec: CharmSpec): Generator<Hook> {
  const relations = Object.entries(state.seen.relations);
  // A unit's `changed` hook directly follows its `joined` hook, whatever else has happened.
  for (const [id, seen] of relations) {
    for (const [unit, { stage }] of Object.entries(seen.units)) {
      const data = spec.relations[id]?.units[unit];
      if (stage === 'joined' && data) yield unitChanged(id, seen, unit, data);
    }
  }
  // Departures come before arrivals, so that a replacement never joins beside the unit that it replaces.
  for (const [id, seen] of relations) yield* relationEndings(id, seen, spec.relations[id]);
  for (const [id, seen] of relations) {
    const wanted = spec.relations[id];
    if (!wanted) continue;
    for (const [unit, data] of Object.entries(wanted.units)) {
      if (seen.units[unit]?.stage === 'told') {
        if (!same(seen.units[unit]?.data, data)) yield unitChanged(id, seen, unit, data);
        continue;
      }
      yield hookOn(id, seen, 'joined', {
        unit,
        begin: ({ units }) => (units[unit] = { stage: 'joining', data }),
        apply: ({ units }) => (units[unit] = { stage: 'joined', data }),
      });
    }
    const data = seen.isPeer ? (applicationData(state, spec).relations[id] ?? {}) : wanted.data;
    if (!same(seen.data, data))
      yield hookOn(id, seen, 'changed', { begin: (one) => (one.data = undefined), apply: (one) => (one.data = data) });
  }
}

function unitChanged(id: string, seen: SeenRelation, unit: string, data: RelationView['data']): Hook {
  return hookOn(id, seen, 'changed', {
    unit,
    begin: ({ units }) => (units[unit] = { stage: 'joined', data }),
    apply: ({ units }) => (units[unit] = { stage: 'told', data }),
  });
}

/** The `departed` and `broken` hooks of a relation. `leaving` is this unit's name if this unit is being removed. */
export function* relationEndings(
  id: string,
  seen: SeenRelation,
  wanted: RelationView | undefined,
  leaving?: string,
): Generator<Hook> {
  for (const unit of Object.keys(seen.units)) {
    if (wanted?.units[unit]) continue;
    yield hookOn(id, seen, 'departed', { unit, departing: leaving ?? unit, apply: ({ units }) => delete units[unit] });
  }
  // As in Juju, a peer relation is never broken.
  if (wanted || (seen.isPeer && leaving)) return;
  yield {
    name: `${seen.endpoint}-relation-broken`,
    relation: { id },
    apply: (state) => delete state.seen.relations[id],
    finish({ holdings, application }) {
      // The application's side of the relation stays if only this unit is leaving.
      const owners = application && !leaving ? [holdings, application.holdings] : [holdings];
      for (const owner of owners) {
        delete owner.relations[id];
        for (const secret of Object.values(owner.secrets))
          secret.grants = secret.grants.filter(({ relation }) => relation !== id);
      }
    },
  };
}
