// The hook commands about relations.
import type { Databag } from '../../../../model/blueprint/charm.ts';
import { applicationOf, compareIds } from '../../../../model/names.ts';
import { own } from '../../../../model/value.ts';
import { type HookContext, seenRelation } from '../context.ts';
import { applicationData, type SeenRelation } from '../state.ts';
import { asLeader, type Call, fail, type HookCommand, misuse, pairsOf, pick, withPairs } from './call.ts';

export const RELATION_FLAG = '[-r|--relation ID]';

/**
 * The relation that `-r` names, as `3` or `db:3`, or else the hook's own. Libraries look for the words "relation not
 * found".
 */
export function relationOf({ flags }: Call, context: HookContext): SeenRelation & { id: string } {
  const written = flags.relation ?? context.hook?.relation?.id ?? misuse('no relation id specified');
  const id = /^(?:.*:)?(\d+)$/.exec(written)?.[1];
  const relation = id === undefined ? undefined : seenRelation(context, id);
  return relation && id ? { ...relation, id } : misuse(`invalid value "${written}" for option -r: relation not found`);
}

function applicationDatabag(context: HookContext, relation: SeenRelation & { id: string }, name: string): Databag {
  const { state, wanted } = context;
  const { id, application, isPeer, data } = relation;
  if (name !== applicationOf(wanted.unit)) {
    if (name !== application) misuse(`application "${name}" not found in this relation`);
    return wanted.spec.relations[id]?.data ?? data ?? {};
  }
  const holdings = isPeer ? applicationData(state, wanted.spec) : asLeader(context, "read its application's data");
  return holdings.relations[id] ?? {};
}

function unitDatabag({ state, before, wanted }: HookContext, id: string, name: string): Databag {
  if (name === wanted.unit) return state.holdings.relations[id] ?? {};
  const data =
    own(wanted.spec.relations[id]?.units ?? {}, name) ?? own(before.seen.relations[id]?.units ?? {}, name)?.data;
  return data ?? misuse(`cannot read settings for unit "${name}": settings not found`);
}

export const RELATION_COMMANDS: Record<string, HookCommand> = {
  'relation-ids': {
    usage: '[ENDPOINT]',
    run({ args: [name] }, context) {
      const { hook, state } = context;
      const wanted =
        name ?? seenRelation(context, hook?.relation?.id ?? '')?.endpoint ?? misuse('no endpoint name specified');
      return Object.entries(state.seen.relations)
        .filter(([, { endpoint, created }]) => created && endpoint === wanted)
        .map(([id]) => `${wanted}:${id}`);
    },
  },
  'relation-list': {
    usage: `${RELATION_FLAG} [--app]`,
    run(call, context) {
      const { application, units } = relationOf(call, context);
      if (call.flags.app !== undefined) return application;
      return Object.keys(units)
        .filter((unit) => units[unit]?.stage !== 'joining')
        .sort(compareIds);
    },
  },
  'relation-get': {
    usage: `${RELATION_FLAG} [--app] [KEY] [UNIT]`,
    run(call, context) {
      const relation = relationOf(call, context);
      const about = context.hook?.relation;
      const [key, name = about?.id === relation.id ? about.unit : undefined] = call.args;
      if (call.flags.app !== undefined) {
        const application = name?.includes('/') ? applicationOf(name) : (name ?? relation.application);
        return pick(applicationDatabag(context, relation, application), key);
      }
      // In a hook for a change of application data there is no remote unit, so read the application's data.
      if (name === undefined && about?.id === relation.id)
        return pick(applicationDatabag(context, relation, relation.application), key);
      if (name !== undefined && !name.includes('/'))
        fail(`expected a unit's name, not "${name}"; for an application, add --app`);
      return pick(unitDatabag(context, relation.id, name ?? misuse('no unit or application specified')), key);
    },
  },
  'relation-set': {
    usage: `${RELATION_FLAG} [--app] [--file PATH] [KEY=VALUE...]`,
    async run(call, context) {
      const { id } = relationOf(call, context);
      const pairs = await pairsOf(call);
      const { relations } =
        call.flags.app === undefined ? context.state.holdings : asLeader(context, "write its application's data");
      relations[id] = withPairs(relations[id], pairs);
    },
  },
  'relation-model-get': {
    usage: RELATION_FLAG,
    run: (call, context) => relationOf(call, context) && { uuid: context.wanted.spec.model.uuid },
  },
  'goal-state': {
    usage: '',
    run(_call, { wanted: { spec, unit, now }, leaving }) {
      const since = new Date(now).toISOString().replace(/\.\d+/, '');
      const all = (names: string[], status: string): Record<string, object> =>
        Object.fromEntries(names.map((name) => [name, { status, since }]));
      const relations = new Map<string, object>();
      for (const { endpoint, application, units, expected } of Object.values(spec.relations)) {
        if (application === applicationOf(unit)) continue;
        const members = {
          ...all([application], 'joined'),
          ...all(Object.keys(units), 'active'),
          ...all(expected, 'waiting'),
        };
        relations.set(endpoint, { ...relations.get(endpoint), ...members });
      }
      return {
        units: { ...all(spec.units, 'active'), ...all(leaving ? [unit] : [], 'dying') },
        relations: Object.fromEntries(relations),
      };
    },
  },
};
