// What follows when a step for a machine fails.
import { messageOf } from '../../../model/errors.ts';
import { isContainer } from '../../../model/names.ts';
import type { MachineRecord } from '../../../store/records.ts';
import { CONTAINERS_ON } from '../../../store/state/indexes.ts';
import type { Context } from '../../engine/context.ts';
import { isTransient, openProvider, openProviderFor } from '../../location/provider.ts';
import { abandonMachine, deleteChildren, markTerminated } from '../../transitions/machine.ts';
import { isOccupied } from '../../views/records.ts';
import { requestFor } from '../request.ts';
import { MACHINES } from '../resource-kinds.ts';

/** Asks the cloud why a machine does not answer, and records it if it is terminated. None if the cloud cannot say. */
export async function explainFailure(context: Context, machine: MachineRecord): Promise<string | undefined> {
  const { state, env, signal } = context;
  const { id, instance, createRequest, releasing } = machine;
  if (!instance || !createRequest || releasing) return undefined;
  try {
    const { machines } = await openProviderFor(context, machine);
    const status = await machines.instanceStatus?.(requestFor(context, MACHINES, machine), instance, signal);
    if (!status?.terminated) return status?.reason;
    const message = `${status.reason}; deploy again to replace it`;
    await state.update((tx) => markTerminated(tx, env, id, message));
    return message;
  } catch {
    return undefined;
  }
}

/** Records the machine's last error. `machine` is its record from when the failed step began. */
export async function recordFailure(
  context: Context,
  machine: MachineRecord,
  error: unknown,
  attemptedAt?: number,
): Promise<void> {
  const { state, env } = context;
  const { id } = machine;
  if (!state.get('machines', id)) return;
  const isCloudHost = !isContainer(id) && (await openProvider(context)).cloud !== undefined;
  const commit = state.update((tx) => {
    const current = tx.get('machines', id);
    // The failure of a step that is no longer wanted says nothing about the release.
    if (current?.releasing !== machine.releasing) return;
    const now = env.clock.now();
    const since = current.lastError?.since ?? now;
    const awaitsCloud = isCloudHost && (current.releasing || !current.agent);
    const transient = (awaitsCloud && isTransient(error, now - since)) || undefined;
    tx.patch('machines', id, {
      lastError: { message: messageOf(error), since, tried: attemptedAt, refused: false, transient },
    });
  });
  await state.agents.recording(id, commit, { isWhole: true });
  state.agents.markContacted(id);
}

/**
 * For a machine that is being released: goes on without its agent, or abandons it, where that is allowed. True if so.
 */
export async function releaseWithoutAgent(context: Context, id: string, why: string): Promise<boolean> {
  const { state, env } = context;
  const machine = state.get('machines', id);
  if (!machine?.releasing) return false;
  const { machines } = await openProvider(context);
  const isDisposable = machines.isDisposable?.(requestFor(context, MACHINES, machine));
  const needsNoAgent = isDisposable || (machine.force && state.count(CONTAINERS_ON, id) === 0);
  // If the release itself then fails too, it comes back here with nothing left on the machine.
  if (needsNoAgent && isOccupied(state, id)) await state.update((tx) => deleteChildren(tx, id));
  else if (machine.force) await state.update((tx) => abandonMachine(tx, env, id, why));
  else return false;
  state.agents.markContacted(id);
  return true;
}
