import type { Workspace } from '../../../agent/workspace/workspace.ts';
import type { TimedCommand } from '../../../model/blueprint/workload.ts';
import type { UnitSpec } from '../../../model/unit.ts';
import { failureOf, runLogged } from '../../../supervise/commands.ts';
import { hashOf } from './spec-hash.ts';

interface HookOptions {
  /** The step's name. */
  name: string;
  /** What an error calls the hook. */
  subject: string;
  signal?: AbortSignal;
  /** Stores the fact that the hook has succeeded. */
  onSuccess(): void;
}

/** Runs a hook, or takes its outcome from the previous agent's run of it. Throws if the hook fails. */
export async function runHook(
  workspace: Workspace,
  spec: UnitSpec,
  { run, timeout }: TimedCommand,
  { name, subject, signal, onSuccess }: HookOptions,
): Promise<void> {
  const result = await workspace.step.runOnce(
    { name, version: hashOf(spec), timeout },
    (recording) => runLogged(run, workspace.context(spec), { ...recording, timeout, signal }),
    ({ code }) => {
      if (code === 0) onSuccess();
    },
  );
  const failure = failureOf(subject, result, timeout);
  if (failure) throw failure;
}
