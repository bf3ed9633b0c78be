// The hook commands about the unit itself: its log, options, status, leadership, state and resources.
import type { CharmStatus } from '../../../../model/blueprint/charm.ts';
import { own } from '../../../../model/value.ts';
import { applicationData } from '../state.ts';
import { asLeader, fail, type HookCommand, misuse, pairsOf, pick, splitPair, withPairs } from './call.ts';

const SETTABLE = ['maintenance', 'blocked', 'waiting', 'active'] as const;

export const UNIT_COMMANDS: Record<string, HookCommand> = {
  'juju-log': {
    usage: '[-l|--log-level LEVEL] [--debug] MESSAGE...',
    run({ args, flags }, { log }) {
      const level = flags['log-level'] ?? (flags.debug === undefined ? 'INFO' : 'DEBUG');
      log(`${level.toUpperCase()} ${args.join(' ')}`);
    },
  },
  'config-get': {
    usage: '[-a|--all] [KEY]',
    run({ args: [key], flags }, { wanted: { spec, options } }) {
      const all = Object.entries({ ...spec.charm.defaults, ...options });
      return pick(Object.fromEntries(all.filter(([, value]) => value !== null || flags.all !== undefined)), key);
    },
  },
  'status-set': {
    usage: '[--application] STATUS [MESSAGE]',
    run({ args: [word, ...message], flags }, context) {
      const status =
        SETTABLE.find((one) => one === word) ?? misuse(`invalid status "${word ?? ''}"; use ${SETTABLE.join(', ')}`);
      const set = { status, message: message.join(' ') };
      if (flags.application === undefined) context.show({ status: set });
      else asLeader(context, "set the application's status").status = set;
    },
  },
  'status-get': {
    usage: '[--application] [--include-data]',
    run({ flags }, context) {
      const inFull = flags['include-data'] !== undefined;
      const describe = (one: CharmStatus): object => (inFull ? { ...one, 'status-data': {} } : { status: one.status });
      const { status } = context.shown();
      if (flags.application === undefined) return inFull || flags.format ? describe(status) : status.status;
      const whole = asLeader(context, "read the application's status").status ?? { status: 'unknown', message: '' };
      return { 'application-status': { ...describe(whole), units: { [context.wanted.unit]: describe(status) } } };
    },
  },
  'application-version-set': {
    usage: 'VERSION',
    run: ({ args: [version] }, { show }) => show({ version: version ?? misuse('no version specified') }),
  },
  'is-leader': { usage: '', run: (_call, { state }) => state.application !== undefined },
  'leader-get': {
    usage: '[KEY]',
    run: ({ args: [key] }, { state, wanted }) => pick(applicationData(state, wanted.spec).settings, key),
  },
  'leader-set': {
    usage: 'KEY=VALUE...',
    run({ args }, context) {
      const holdings = asLeader(context, 'write leadership settings');
      holdings.settings = withPairs(holdings.settings, args.map(splitPair));
    },
  },
  'state-get': {
    usage: '[--strict] [KEY]',
    run: ({ args: [key], flags }, { state }) =>
      pick(state.stored, key) ?? (flags.strict === undefined ? '' : fail(`"${key}" not found`)),
  },
  'state-set': {
    usage: '[--file PATH] [KEY=VALUE...]',
    async run(call, { state }) {
      const pairs = await pairsOf(call);
      state.stored = withPairs(state.stored, pairs);
    },
  },
  'state-delete': {
    usage: 'KEY',
    run({ args: [key] }, { state }) {
      state.stored = withPairs(state.stored, [[key ?? misuse('no key specified'), '']]);
    },
  },
  'resource-get': {
    usage: 'NAME',
    run({ args: [name = ''] }, { wanted, resourcePath }) {
      const resource = own(wanted.spec.charm.resources, name);
      if (!resource) fail(`resource "${name}" not found; give its path under "resources" in the bundle`);
      return resourcePath(name, resource.name);
    },
  },
  'storage-list': { usage: '[NAME]', run: () => [] },
};
