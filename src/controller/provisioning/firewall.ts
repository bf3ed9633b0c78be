// Keeps a cloud machine's firewall in step with the ports that its units expose, and with the location's `ssh-from`.
import { messageOf } from '../../model/errors.ts';
import { same } from '../../model/value.ts';
import type { MachineRecord, Write } from '../../store/records.ts';
import type { StateStore } from '../../store/state/state-store.ts';
import type { Deployment } from '../deployment.ts';
import { portsOf } from '../transitions/ports.ts';
import { applicationFor, recordOf } from '../views/records.ts';
import { isPassing, patchAttempt, sshFromOf, verifyAccount } from './release.ts';
import { requestFor } from './request.ts';

function exposedPorts(ledger: StateStore, machine: string): number[] {
  const ports = ledger.unitsOn(machine).flatMap((unit) => {
    const { definition } = applicationFor(ledger, unit);
    if (!definition.expose) return [];
    if (definition.kind === 'charm')
      return (unit.report?.ports ?? []).flatMap(({ name, port }) => (name === `${port}/tcp` ? [port] : []));
    if (definition.expose.length === 0) return [];
    return portsOf(unit, definition).flatMap(({ name, port }) => (definition.expose.includes(name) ? [port] : []));
  });
  return [...new Set(ports)].sort((a, b) => a - b);
}

/** Whether this write of a unit may have changed the ports that it exposes. */
export function movesPorts({ before, after }: Extract<Write, { table: 'units' }>): boolean {
  const sources = (unit: typeof before): unknown => [unit?.revision, unit?.ports, unit?.report?.ports];
  return !same(sources(before), sources(after));
}

export function movesSsh({ before, after }: Extract<Write, { table: 'deployments' }>): boolean {
  return !same(sshFromOf(before?.location), sshFromOf(after?.location));
}

function isSshBehind(ledger: StateStore, { attempt, releasing }: MachineRecord): boolean {
  return attempt !== undefined && !releasing && !same(attempt.sshFrom, sshFromOf(recordOf(ledger)?.location));
}

export function isFirewallBehind(ledger: StateStore, machine: MachineRecord): boolean {
  const { id, attempt, releasing } = machine;
  if (!attempt || releasing) return false;
  const { firewall = { ports: [] } } = attempt;
  return !same(firewall.ports, exposedPorts(ledger, id)) || isSshBehind(ledger, machine);
}

/** It needs no connection, since the old ranges may be what keeps the controller out. */
export async function admitSsh(deployment: Deployment, machine: MachineRecord): Promise<void> {
  const { ledger, signal } = deployment;
  if (!isSshBehind(ledger, machine)) return;
  const sshFrom = sshFromOf(recordOf(ledger)?.location);
  const provider = await deployment.provider();
  await verifyAccount(deployment, provider, machine);
  if (machine.attempt?.sshFrom?.length !== 0)
    await ledger.update((draft) => patchAttempt(draft, machine.id, { sshFrom: [] }));
  await provider.firewall?.allowSsh(requestFor(deployment, machine), signal);
  await ledger.update((draft) => patchAttempt(draft, machine.id, { sshFrom }));
}

/** Such a write must not wake the machine's reconciler, or there would be no back-off. */
export function isFirewallNote({ before, after }: Extract<Write, { table: 'machines' }>): boolean {
  return (
    after?.attempt?.firewall !== undefined &&
    !same(before?.attempt?.firewall, after.attempt.firewall) &&
    !after.releasing
  );
}

/** Its failure is no trouble of the machine's, whose units are well and must not be healed. */
export async function updateFirewall(deployment: Deployment, machine: MachineRecord): Promise<void> {
  const { ledger, world, signal } = deployment;
  const { id, attempt } = machine;
  const ports = exposedPorts(ledger, id);
  const provider = await deployment.provider();
  const tried = world.clock.now();
  const since = attempt?.firewall?.since ?? tried;
  // After a crash in between, the rules are not taken to be the old ones.
  const begun = attempt?.firewall?.since === undefined ? { firewall: { since } } : { interrupted: true as const };
  await ledger.update((draft) => patchAttempt(draft, id, begun));
  try {
    await verifyAccount(deployment, provider, machine);
    await admitSsh(deployment, machine);
    await provider.firewall?.exposePorts(requestFor(deployment, machine), ports, signal);
    await ledger.update((draft) => patchAttempt(draft, id, { firewall: { ports } }));
    // A unit may have come or gone meanwhile.
    deployment.wakeMachine(id);
  } catch (error) {
    signal.throwIfAborted();
    const failure = { message: `cannot set its firewall: ${messageOf(error)}`, tried };
    const passing = isPassing(error, world.clock.now() - since);
    await ledger.update((draft) => patchAttempt(draft, id, { firewall: { since, failure: { ...failure, passing } } }));
    throw error;
  }
}
