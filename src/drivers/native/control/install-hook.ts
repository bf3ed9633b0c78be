// What makes an `install` hook another hook, which units that exist must run too.
import { variablesIn } from '../../../formats/template/template.ts';
import { type Application, isTemplate, type NativeDefinition } from '../../../model/blueprint/blueprint.ts';
import { canonical, own, replaceParts } from '../../../model/value.ts';
import { listOf } from '../../../planner/wording.ts';

/**
 * The hook's command as written, with the inputs and options that its templates read. Endpoints and facts are left
 * out, since they change with no deploy. None if there is no hook.
 */
export function installHookAsWritten(definition: NativeDefinition): string | undefined {
  const command = definition.workload.hooks.install?.run;
  return command && canonical(withValues(command, definition));
}

/** Replaces each template in `value` by its text and the values that it reads. Options cannot read options. */
function withValues(value: unknown, definition: NativeDefinition): unknown {
  return replaceParts(value, isTemplate, ({ $template: text }) => {
    const values = variablesIn(text).map(({ path: [root, name] }) => {
      if (root !== 'inputs' && root !== 'options') return null;
      return withValues(name === undefined ? definition[root] : own(definition[root], name), definition);
    });
    return [text, ...values];
  });
}

/** Tells the person who deploys that the hook will run on these units, which exist already. */
export function installHookWarning(
  name: string,
  before: NativeDefinition,
  after: Application & { definition: NativeDefinition },
  units: string[],
): string | undefined {
  const [was, is] = [before, after.definition].map(installHookAsWritten);
  if (is === undefined || is === was || units.length === 0) return undefined;
  const change = was === undefined ? 'is new, so it runs' : 'has changed, so it runs again';
  const restart = after.definition.workload.service ? ', and the service restarts' : '';
  const data = after.protect ? `; ${name} is protected, but nothing keeps the hook from its data` : '';
  return `the install hook of ${name} ${change} on ${listOf(units)}${restart}${data}`;
}
