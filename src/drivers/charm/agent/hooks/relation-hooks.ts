// The hooks of a relation: created, then joined, changed and departed for each unit, and broken last.
import { addressDatabag, type CharmSpec, type RelationView } from '../../../../model/blueprint/charm.ts';
import { applicationOf } from '../../../../model/names.ts';
import { same } from '../../../../model/value.ts';
import { type Books, type SeenRelation, sharedHoldings } from '../state.ts';
import type { Hook, Wanted } from './next-hook.ts';

type Edit = (relation: SeenRelation) => unknown;

function hookOn(
  id: string,
  { endpoint }: SeenRelation,
  event: string,
  { begin, apply, ...about }: { unit?: string; departing?: string; begin?: Edit; apply: Edit },
): Hook {
  const on = (edit: Edit | undefined) => (books: Books) => void edit?.(books.seen.relations[id] as SeenRelation);
  return { name: `${endpoint}-relation-${event}`, relation: { id, ...about }, begin: on(begin), apply: on(apply) };
}

export function* relationsCreated({ seen }: Books, { spec, unit, address }: Wanted): Generator<Hook> {
  for (const [id, { endpoint, application }] of Object.entries(spec.relations)) {
    if (seen.relations[id]?.created) continue;
    const isPeer = application === applicationOf(unit);
    const relation = { endpoint, application, isPeer, created: false, data: {}, units: {} };
    yield {
      name: `${endpoint}-relation-created`,
      relation: { id },
      begin: (books) => (books.seen.relations[id] = relation),
      apply(books) {
        books.seen.relations[id] = { ...relation, created: true };
        books.holdings.relations[id] = addressDatabag(address);
      },
    };
  }
}

export function* relationHooks(books: Books, spec: CharmSpec): Generator<Hook> {
  const relations = Object.entries(books.seen.relations);
  // The hook after a unit's joined is its changed, whatever else has happened.
  for (const [id, seen] of relations) {
    for (const [unit, { stage, data }] of Object.entries(seen.units))
      if (stage === 'joined' && spec.relations[id]?.units[unit])
        yield unitChanged(id, seen, unit, spec.relations[id]?.units[unit] ?? data);
  }
  // What has ended comes first, so that a replacement never joins beside the unit that it replaces.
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
    const data = seen.isPeer ? (sharedHoldings(books, spec).relations[id] ?? {}) : wanted.data;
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

/** `leaving` is this unit's name, when it is the one that goes. */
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
    apply: (books) => delete books.seen.relations[id],
    finish({ holdings, application }) {
      for (const owner of application && !leaving ? [holdings, application.holdings] : [holdings]) {
        delete owner.relations[id];
        for (const secret of Object.values(owner.secrets))
          secret.grants = secret.grants.filter(({ relation }) => relation !== id);
      }
    },
  };
}
