// Takes a machine from a record to a connected agent, and from `releasing` to gone.
import { messageOf } from '../model/errors.ts';
import type { Instance } from '../model/instance.ts';
import type { ControllerCalls } from '../protocol/messages.ts';
import type { Handlers } from '../protocol/peer.ts';
import type { MachineRequest } from '../providers/provider.ts';
import type { MachineRecord } from '../store/records.ts';
import type { Connection, Deployment } from './deployment.ts';
import { dial } from './dial.ts';
import { existing, hostRecord } from './lookup.ts';
import { joinNetwork, leaveNetwork, updateNetwork } from './network.ts';
import { recordNews } from './news.ts';

export async function reconcileMachine(deployment: Deployment, id: string): Promise<undefined> {
  const { ledger, world } = deployment;
  const machine = ledger.get('machines', id);
  if (!machine) return;
  try {
    if (machine.releasing && !deployment.isOccupied(id)) await release(deployment, machine);
    else if (!machine.instance) await create(deployment, machine);
    else if (!deployment.connections.has(id)) await connect(deployment, machine, machine.instance);
    void updateNetwork(deployment);
  } catch (error) {
    if (deployment.signal.aborted) return;
    await ledger.update((draft) => {
      const now = draft.get('machines', id);
      // The failure of a step that is no longer wanted says nothing about the release.
      if (now?.releasing !== machine.releasing) return;
      const since = now.trouble?.since ?? world.clock.now();
      draft.patch('machines', id, { trouble: { message: messageOf(error), since, refused: false } });
    });
    deployment.contactChanged(id);
    throw error;
  }
}

function requestFor({ ledger, world }: Deployment, machine: MachineRecord): MachineRequest {
  const { token, id, constraints, zone, host, takeOver, instance } = machine;
  const parent = hostRecord(ledger, machine)?.instance;
  return {
    token,
    store: world.store.identity.id,
    deployment: ledger.name,
    machine: id,
    constraints,
    zone,
    host,
    takeOver,
    parent,
    instance,
  };
}

/** The row and its token are already on disk, since the ledger shows nothing else. A crash here leaks no machine. */
async function create(deployment: Deployment, machine: MachineRecord): Promise<void> {
  const { ledger, world, connections, signal } = deployment;
  const host = hostRecord(ledger, machine);
  if (machine.releasing || machine.trouble?.refused || (host && !connections.has(host.id))) return;
  const creation = await deployment.provider().create(requestFor(deployment, machine), signal);
  await ledger.update((draft) => {
    if (creation.outcome === 'made')
      draft.patch('machines', machine.id, { instance: creation.instance, trouble: undefined });
    else if (!draft.get('machines', machine.id)?.releasing) {
      draft.patch('machines', machine.id, {
        trouble: { message: creation.reason, since: world.clock.now(), refused: true },
      });
    }
  });
}

async function connect(deployment: Deployment, machine: MachineRecord, instance: Instance): Promise<void> {
  const { ledger, world, connections, jobs, signal } = deployment;
  const { id } = machine;
  // No unit ever reached it, so its release needs no agent.
  if (machine.releasing && !machine.agent) return;

  // News can follow the survey's answer so closely that it would otherwise be recorded first.
  let surveyed = (): void => {};
  const afterSurvey = new Promise<void>((resolve) => {
    surveyed = resolve;
  });
  const handlers: Handlers<ControllerCalls> = {
    // An agent tells each change once. If it cannot be recorded, a new connection fetches everything again.
    news: ({ units }) =>
      afterSurvey.then(() => ledger.update((draft) => recordNews(draft, world, units))).catch(() => link.close()),
    output: (piece) => jobs.deliver(piece),
  };
  const { location } = existing(ledger, deployment.name);
  const { link, pid } = await dial(world, { location, provider: deployment.provider(), instance }, handlers, signal);
  const connection: Connection = { link, taken: new Map(), uploads: Promise.resolve() };
  try {
    await joinNetwork(deployment, machine, connection);
    const { facts, units } = await link.call('survey');
    for (const { report } of units) connection.taken.set(report.id, report.digest);
    const recorded = ledger.update((draft) => {
      draft.patch('machines', id, { agent: { pid, facts }, trouble: undefined });
      for (const unit of ledger.unitsOn(id)) {
        if (!connection.taken.has(unit.uid))
          draft.patch('units', unit.id, { report: undefined, listed: false, lastEvent: 0 });
      }
      recordNews(draft, world, units);
    });
    surveyed();
    await recorded;
  } catch (error) {
    link.close();
    throw error;
  }

  connections.set(id, connection);
  deployment.contactChanged(id);
  void link.closed.then(() => {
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
  await deployment.provider().release(requestFor(deployment, machine), deployment.signal);
  await deployment.ledger.update((draft) => draft.delete('machines', machine.id));
  deployment.contactChanged(machine.id);
}
