// Takes a machine from a record to a connected agent, and from `releasing` to gone.
import { BilletError, messageOf } from '../../model/errors.ts';
import type { Instance } from '../../model/machines/instance.ts';
import { isContainer } from '../../model/names.ts';
import { versionOf } from '../../model/unit.ts';
import type { ControllerCalls } from '../../protocol/messages.ts';
import type { Handlers } from '../../protocol/peer.ts';
import type { MachineRecord } from '../../store/records.ts';
import type { Transaction } from '../../store/state/transaction.ts';
import { dial } from '../agents/dial.ts';
import { recordNews } from '../agents/reports.ts';
import type { Connection, Deployment } from '../deployment.ts';
import { existing } from '../views/records.ts';
import { createMachine } from './create.ts';
import { admitSsh, isFirewallBehind, updateFirewall } from './firewall.ts';
import { fateOf } from './instance-status.ts';
import { joinNetwork, leaveNetwork, updateNetwork } from './network.ts';
import { isPassing, releaseToken } from './release.ts';
import { requestFor } from './request.ts';
import { abandon, vacate } from './tombstones.ts';

export async function reconcileMachine(deployment: Deployment, id: string): Promise<undefined> {
  const { ledger, world } = deployment;
  const machine = ledger.get('machines', id);
  if (!machine) return;
  if (deployment.inherited.has(id) && !machine.inherited) {
    // A host has no fence, so this is on record before anything else is done about it.
    await ledger.update((draft) => draft.patch('machines', id, { inherited: true }));
    return void deployment.wakeMachine(id);
  }
  const began = world.clock.now();
  try {
    if (machine.releasing && !deployment.isOccupied(id)) await release(deployment, machine);
    else if (!machine.instance) await createMachine(deployment, machine);
    else if (machine.gone) await settleGone(deployment, machine);
    else if (!deployment.connections.has(id)) await connect(deployment, machine, machine.instance);
    void updateNetwork(deployment);
  } catch (error) {
    if (deployment.signal.aborted) return;
    // A create that a release has cut short says nothing about that release.
    if (!machine.releasing && ledger.get('machines', id)?.releasing) return void deployment.wakeMachine(id);
    if (!(await letGo(deployment, id, messageOf(error)))) {
      await noteTrouble(deployment, machine, (await fateOf(deployment, machine)) ?? error, began);
      throw error;
    }
  }
  const now = ledger.get('machines', id);
  if (now && deployment.connections.has(id) && isFirewallBehind(ledger, now)) await updateFirewall(deployment, now);
}

/** No agent is left to be heard from, or to remove its units. */
async function settleGone(deployment: Deployment, { id, releasing }: MachineRecord): Promise<void> {
  if (deployment.isUnheard(id)) deployment.contactChanged(id);
  if (releasing) await deployment.ledger.update((draft) => vacate(draft, id));
}

/** Records a machine's whole state, which makes up for whatever could not be recorded before. */
async function recordState(deployment: Deployment, id: string, change: (draft: Transaction) => void): Promise<void> {
  try {
    await deployment.ledger.update(change);
  } catch (error) {
    markUnrecorded(deployment, id, error);
    throw error;
  }
  if (deployment.unrecorded.delete(id)) deployment.standing.stirMachine(id);
}

function markUnrecorded(deployment: Deployment, id: string, error: unknown): void {
  deployment.unrecorded.set(id, messageOf(error));
  deployment.standing.stirMachine(id);
}

async function noteTrouble(
  deployment: Deployment,
  machine: MachineRecord,
  error: unknown,
  tried?: number,
): Promise<void> {
  const { cloud } = await deployment.provider();
  await recordState(deployment, machine.id, (draft) => {
    const now = draft.get('machines', machine.id);
    // The failure of a step that is no longer wanted says nothing about the release.
    if (now?.releasing !== machine.releasing) return;
    const since = now.trouble?.since ?? deployment.world.clock.now();
    const awaitsCloud = cloud && !isContainer(now.id) && (now.releasing || !now.agent);
    const passing = (awaitsCloud && isPassing(error, deployment.world.clock.now() - since)) || undefined;
    const message = messageOf(error);
    draft.patch('machines', machine.id, { trouble: { message, since, tried, refused: false, passing } });
  });
  deployment.contactChanged(machine.id);
}

/** After a step has failed: whether the machine can go without its agent, or is to be given up on. */
async function letGo(deployment: Deployment, id: string, why: string): Promise<boolean> {
  const { ledger } = deployment;
  const machine = ledger.get('machines', id);
  if (!machine?.releasing) return false;
  const provider = await deployment.provider();
  const request = requestFor(deployment, machine);
  const needsNoAgent =
    provider.machines.isDisposable?.(request) || (machine.force && ledger.containersOn(id).length === 0);
  // If the release fails too, its own step ends up here again, with nothing on the machine.
  if (needsNoAgent && deployment.isOccupied(id)) await ledger.update((draft) => vacate(draft, id));
  else if (machine.force) await ledger.update((draft) => abandon(deployment, draft, id, why));
  else return false;
  deployment.contactChanged(id);
  deployment.wakeMachine(id);
  return true;
}

async function connect(deployment: Deployment, machine: MachineRecord, instance: Instance): Promise<void> {
  const { ledger, world, connections, jobs, signal } = deployment;
  const { id } = machine;
  // No unit ever reached it, so its release needs no agent.
  if (machine.releasing && !machine.agent) return;
  // The old ranges may still let it in. Then the firewall's own step tries again, and reports the failure.
  if (machine.attempt) await admitSsh(deployment, machine).catch(() => {});

  // News can follow the survey's answer so closely that it would otherwise be recorded first.
  let surveyed = (): void => {};
  const afterSurvey = new Promise<void>((resolve) => {
    surveyed = resolve;
  });
  const handlers: Handlers<ControllerCalls> = {
    // An agent tells each change once. If it cannot be recorded, a new connection fetches everything again.
    statusUpdate: ({ units }) =>
      afterSurvey
        .then(() => ledger.update((draft) => recordNews(draft, world, id, units)))
        .catch((error) => {
          markUnrecorded(deployment, id, error);
          link.close();
        }),
    output: (piece) => jobs.deliver(piece),
  };
  const { location } = existing(ledger, deployment.name);
  const provider = await deployment.provider();
  const reclaim = async (): Promise<void> => {
    // A take-over was asked for against whoever had the host then.
    const creation = await provider.machines.create({ ...requestFor(deployment, machine), takeOver: false }, signal);
    if (creation.outcome !== 'created') throw new BilletError('conflict', creation.reason);
  };
  const target = { name: machine.host ?? instance.id, location, provider, instance, reclaim };
  const { link, pid, silence } = await dial(world, target, handlers, signal);
  const connection: Connection = { link, taken: new Map(), uploads: Promise.resolve() };
  try {
    await joinNetwork(deployment, machine, connection);
    const { facts, units } = await link.call('sync');
    for (const { report } of units) connection.taken.set(report.id, versionOf(report));
    const recorded = recordState(deployment, id, (draft) => {
      draft.patch('machines', id, { agent: { pid, facts }, trouble: undefined });
      for (const unit of ledger.unitsOn(id)) {
        if (!connection.taken.has(unit.uid))
          draft.patch('units', unit.id, { report: undefined, listed: false, lastEvent: 0 });
      }
      recordNews(draft, world, id, units);
    });
    surveyed();
    await recorded;
  } catch (error) {
    link.close();
    throw error;
  }

  connections.set(id, connection);
  deployment.contactChanged(id);
  void link.closed.then(async () => {
    const why = silence();
    // It is shown as lost at once, since the next attempt may take as long again to fail.
    if (why && !signal.aborted) await noteTrouble(deployment, machine, why).catch(() => {});
    connections.delete(id);
    deployment.wakeMachine(id);
  });
}

async function release(deployment: Deployment, machine: MachineRecord): Promise<void> {
  await leaveNetwork(deployment, machine);
  const link = deployment.connections.get(machine.id)?.link;
  // The provider takes the machine away whether or not its agent says goodbye.
  await link?.call('retire').catch(() => {});
  link?.close();
  await releaseToken(deployment, machine, (draft) => draft.delete('machines', machine.id));
  deployment.contactChanged(machine.id);
}
