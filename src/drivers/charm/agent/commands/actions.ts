// The hook commands of an action.
import { isRecord, own, type Value } from '../../../../model/value.ts';
import type { ActionRun, HookContext } from '../context.ts';
import { withPath } from '../params.ts';
import { fail, type HookCommand, splitPair } from './call.ts';

function actionOf({ action }: HookContext): ActionRun {
  return action ?? fail('not running an action');
}

export const ACTION_COMMANDS: Record<string, HookCommand> = {
  'action-get': {
    usage: '[KEY[.KEY...]]',
    run: ({ args: [key] }, context) =>
      (key?.split('.') ?? []).reduce<Value>(
        (value, step) => (isRecord(value) ? (own(value as Record<string, Value>, step) ?? null) : null),
        actionOf(context).params,
      ),
  },
  'action-set': {
    usage: 'KEY[.KEY...]=VALUE...',
    run({ args }, context) {
      const action = actionOf(context);
      for (const [key, value] of args.map(splitPair)) action.results = withPath(action.results, key.split('.'), value);
    },
  },
  'action-log': { usage: 'MESSAGE', run: ({ args }, context) => actionOf(context).log(args.join(' ')) },
  'action-fail': {
    usage: '[MESSAGE]',
    run({ args }, context) {
      actionOf(context).failure = args.join(' ') || 'the action failed, and gave no reason';
    },
  },
};
