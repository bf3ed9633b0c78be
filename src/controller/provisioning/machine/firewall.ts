// Updates a cloud machine's firewall. views/machine/firewall.ts says what it should allow.
import { messageOf } from '../../../model/errors.ts';
import type { CreateRequestRecord, MachineRecord } from '../../../store/records.ts';
import type { Context } from '../../engine/context.ts';
import { isTransient, openProviderFor } from '../../location/provider.ts';
import { patchRequest } from '../../transitions/resource.ts';
import { isSshRuleOutdated, sshFromOf } from '../../views/machine/firewall.ts';
import { locationOf } from '../../views/records.ts';
import { requestFor } from '../request.ts';
import { MACHINES } from '../resource-kinds.ts';

function record({ state }: Context, { id }: MachineRecord, fields: Partial<CreateRequestRecord>): Promise<void> {
  return state.update((tx) => patchRequest(tx, 'machines', id, fields));
}

/** Applies a changed `ssh-from`. It needs no connection, since the old ranges may be what keeps the controller out. */
export async function allowSsh(context: Context, machine: MachineRecord): Promise<void> {
  const { state, signal } = context;
  if (!isSshRuleOutdated(state, machine)) return;
  const sshFrom = sshFromOf(locationOf(state));
  const { firewall } = await openProviderFor(context, machine);
  // The ranges are recorded as unknown first, so that after a crash they are not taken to be the old ones.
  await record(context, machine, { sshFrom: [] });
  await firewall?.allowSsh(requestFor(context, MACHINES, machine), signal);
  await record(context, machine, { sshFrom });
}

export async function updateFirewall(context: Context, machine: MachineRecord, ports: number[]): Promise<void> {
  const { env, signal } = context;
  const attemptedAt = env.clock.now();
  const unfinished = machine.createRequest?.firewall?.since;
  const since = unfinished ?? attemptedAt;
  // The ports are recorded as unknown first. If they are so already, an earlier request may still be on its way.
  await record(context, machine, unfinished === undefined ? { firewall: { since } } : { interrupted: true });
  try {
    await allowSsh(context, machine);
    const { firewall } = await openProviderFor(context, machine);
    await firewall?.exposePorts(requestFor(context, MACHINES, machine), ports, signal);
    await record(context, machine, { firewall: { ports } });
  } catch (error) {
    signal.throwIfAborted();
    const message = `cannot set its firewall: ${messageOf(error)}`;
    const transient = isTransient(error, env.clock.now() - since);
    await record(context, machine, { firewall: { since, failure: { message, tried: attemptedAt, transient } } });
    throw error;
  }
}
