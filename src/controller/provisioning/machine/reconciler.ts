// Takes a machine from a record to a connected agent, and from `releasing` to gone.
// One reconciler does all of it, because a provider's calls for one machine must never overlap.
import { BilletError, messageOf } from '../../../model/errors.ts';
import { isContainer } from '../../../model/names.ts';
import type { MachineRecord } from '../../../store/records.ts';
import type { ConnectAgent } from '../../engine/connections.ts';
import type { Context } from '../../engine/context.ts';
import type { Reconciler } from '../../engine/reconciler.ts';
import { openProvider } from '../../location/provider.ts';
import { deleteChildren } from '../../transitions/machine.ts';
import { exposedPorts, isFirewallOutdated } from '../../views/machine/firewall.ts';
import { existingDeployment, hostRecord, isOccupied } from '../../views/records.ts';
import type { State } from '../../views/state.ts';
import { createResource } from '../create.ts';
import { releaseToken } from '../release.ts';
import { requestFor } from '../request.ts';
import { MACHINES } from '../resource-kinds.ts';
import { explainFailure, recordFailure, releaseWithoutAgent } from './failures.ts';
import { allowSsh, updateFirewall } from './firewall.ts';
import { joinNetwork } from './network.ts';

export type MachineAction =
  | { kind: 'create' | 'release' | 'delete-children' | 'mark-inherited' }
  // `releasing` is here so that a connection that keeps failing is tried at once when a release begins to need it.
  | { kind: 'connect'; releasing: boolean }
  | { kind: 'update-firewall'; ports: number[] };

export function nextMachineAction(state: State, id: string): MachineAction | undefined {
  const machine = state.get('machines', id);
  if (!machine) return undefined;
  const { releasing, instance, agent, terminated, lastError } = machine;
  if (releasing && !isOccupied(state, id)) return { kind: 'release' };
  if (!instance) {
    const host = hostRecord(state, machine);
    const awaitsHost = host !== undefined && !state.agents.isConnected(host.id);
    return releasing || lastError?.refused || awaitsHost ? undefined : { kind: 'create' };
  }
  // A terminated machine has no agent left to remove its units.
  if (terminated) return releasing ? { kind: 'delete-children' } : undefined;
  // No unit has reached a machine that never had an agent, so its release needs none.
  if (!state.agents.isConnected(id)) return releasing && !agent ? undefined : { kind: 'connect', releasing };
  return isFirewallOutdated(state, machine) ? { kind: 'update-firewall', ports: exposedPorts(state, id) } : undefined;
}

export function machineReconciler(context: Context, connectAgent: ConnectAgent): Reconciler<MachineAction> {
  const { state, env, signal } = context;
  // The lease's last holder may be creating these containers at this very moment, since a host has no fence. That goes
  // on record before anything else is done about them, so that their tokens are swept after their release.
  const uncreated = state.all('machines').filter(({ id, instance }) => isContainer(id) && !instance);
  const inherited = new Set(env.member ? uncreated.map(({ id }) => id) : []);
  const isUnmarked = (id: string): boolean => {
    const machine = inherited.has(id) ? state.get('machines', id) : undefined;
    return machine !== undefined && !machine.inherited;
  };

  const act = async (action: MachineAction, machine: MachineRecord): Promise<void> => {
    if (action.kind === 'create') await createResource(context, MACHINES, machine);
    else if (action.kind === 'connect') await connect(context, connectAgent, machine);
    else if (action.kind === 'release') await release(context, machine);
    else await state.update((tx) => deleteChildren(tx, machine.id));
  };

  return {
    name: 'machine',
    records: 'machines',
    next: (_, id) => (isUnmarked(id) ? { kind: 'mark-inherited' } : nextMachineAction(state, id)),
    async run(action, id) {
      const machine = state.get('machines', id);
      if (!machine) return;
      if (action.kind === 'mark-inherited') return state.update((tx) => tx.patch('machines', id, { inherited: true }));
      // A firewall's failure is not the machine's: its units are well, and must not be healed.
      if (action.kind === 'update-firewall') return updateFirewall(context, machine, action.ports);
      const attemptedAt = env.clock.now();
      try {
        await act(action, machine);
      } catch (error) {
        // The failure of a step that a release has cut short says nothing about that release.
        if (signal.aborted || (!machine.releasing && state.get('machines', id)?.releasing)) return;
        if (await releaseWithoutAgent(context, id, messageOf(error))) return;
        await recordFailure(context, machine, (await explainFailure(context, machine)) ?? error, attemptedAt);
        throw error;
      }
    },
  };
}

async function connect(context: Context, connectAgent: ConnectAgent, machine: MachineRecord): Promise<void> {
  const { state, signal } = context;
  const { id, host, instance } = machine;
  if (!instance) return;
  // If this fails, the old ranges may still let the controller in. The firewall's own action then reports the failure.
  await allowSsh(context, machine).catch(() => {});
  const provider = await openProvider(context);
  await connectAgent({
    machine: id,
    name: host ?? instance.id,
    location: existingDeployment(state).location,
    provider,
    instance,
    async reclaim() {
      // A take-over was meant for whoever had the host then, and not for whoever has it now.
      const request = { ...requestFor(context, MACHINES, machine), takeOver: false };
      const creation = await provider.machines.create(request, signal);
      if (creation.outcome !== 'created') throw new BilletError('conflict', creation.reason);
    },
    beforeSync: (connection) => joinNetwork(context, machine, connection),
    onSilence: (why) => recordFailure(context, machine, why),
  });
}

async function release(context: Context, machine: MachineRecord): Promise<void> {
  const connection = context.state.agents.get(machine.id);
  // A change of network peers that is under way would otherwise set up again what the release removes.
  await connection?.networking.run(() => {});
  // The provider takes the machine away whether or not its agent answers.
  await connection?.rpc.call('retire').catch(() => {});
  connection?.rpc.close();
  await releaseToken(context, MACHINES, machine, (tx) => tx.delete('machines', machine.id));
}
