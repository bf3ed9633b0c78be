// What a cloud machine's firewall should allow: the ports that its units expose, and SSH from the location's
// `ssh-from`.
import type { Location } from '../../../model/blueprint/blueprint.ts';
import { same } from '../../../model/value.ts';
import type { MachineRecord } from '../../../store/records.ts';
import { UNITS_ON } from '../../../store/state/indexes.ts';
import { memoized } from '../../../store/state/tracking.ts';
import type { View } from '../../../store/state/transaction.ts';
import { applicationFor, locationOf } from '../records.ts';
import type { State } from '../state.ts';

export const exposedPorts = memoized((state: State, machine: string): number[] => {
  const ports = state.where(UNITS_ON, machine).flatMap((unit) => {
    const { definition } = applicationFor(state, unit);
    return state.env.drivers.of(definition).exposedPorts(unit, definition);
  });
  return [...new Set(ports)].sort((a, b) => a - b);
});

export function sshFromOf(location: Location | undefined): string[] | undefined {
  return location?.['ssh-from'] as string[] | undefined;
}

export function isSshRuleOutdated(view: View, { createRequest, releasing }: MachineRecord): boolean {
  return createRequest !== undefined && !releasing && !same(createRequest.sshFrom, sshFromOf(locationOf(view)));
}

export function isFirewallOutdated(state: State, machine: MachineRecord): boolean {
  const { id, createRequest, releasing } = machine;
  if (!createRequest || releasing) return false;
  const { firewall = { ports: [] } } = createRequest;
  return !same(firewall.ports, exposedPorts(state, id)) || isSshRuleOutdated(state, machine);
}
