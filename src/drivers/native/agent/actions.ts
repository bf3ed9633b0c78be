import { type Action, variableFor } from '../../../model/blueprint/workload.ts';
import { BilletError } from '../../../model/errors.ts';
import { own, type Value } from '../../../model/value.ts';
import { type CommandContext, runLogged } from '../../../supervise/commands.ts';
import type { RunOptions, RunResult } from '../../../system/processes/run.ts';

function paramVariables(name: string, action: Action, given: Record<string, Value>): Record<string, string> {
  const known = Object.keys(action.params);
  const unknown = Object.keys(given).find((key) => !known.includes(key));
  if (unknown !== undefined) {
    const choices = known.length > 0 ? `it takes ${known.join(', ')}` : 'it takes none';
    throw new BilletError('invalid', `cannot run ${name}: it has no parameter "${unknown}"; ${choices}`);
  }
  const variables = Object.entries(action.params).map(([key, param]) => {
    const value = own(given, key) ?? param.default;
    if (value === undefined) throw new BilletError('invalid', `cannot run ${name}: it needs a value; add ${key}=VALUE`);
    return variableFor('PARAM', key, value);
  });
  return Object.fromEntries(variables);
}

/** Runs an action to its end. Parameters are passed as environment variables, so none can become shell code. */
export async function runAction(
  name: string,
  action: Action,
  params: Record<string, Value>,
  context: CommandContext,
  options: { signal: AbortSignal; onOutput?: RunOptions['onOutput'] },
): Promise<RunResult> {
  const env = { ...context.env, ...action.env, ...paramVariables(name, action, params) };
  context.log.note(`running the action ${name}`);
  return runLogged(action.run, { ...context, env }, { ...options, timeout: action.timeout });
}
