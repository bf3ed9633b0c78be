// The port numbers that a unit has.
import type { Drivers } from '../../../drivers/driver.ts';
import type { Port, Ports } from '../../../model/blueprint/workload.ts';
import { own } from '../../../model/value.ts';
import type { UnitRecord } from '../../../store/records.ts';
import type { View } from '../../../store/state/transaction.ts';
import { applicationFor } from '../records.ts';

/**
 * The key under which the number chosen for a port such as `8080+` is stored. The key includes the lowest number, so a
 * choice holds until that changes, and is still there after a rollback.
 */
export function portKey({ name, port }: Port): string {
  return `${name}:${port}`;
}

/** The declared ports, with the numbers that were chosen for this unit. */
export function withChosenPorts(declared: Ports, { ports = {} }: Pick<UnitRecord, 'ports'>): Ports {
  return declared.map((each) =>
    each.orHigher ? { name: each.name, port: own(ports, portKey(each)) ?? each.port } : each,
  );
}

/** The ports that the unit reports having opened, or else those that its revision declares. */
export function portsOf(view: View, drivers: Drivers, unit: UnitRecord): Ports {
  return unit.report?.ports ?? withChosenPorts(drivers.declarations(applicationFor(view, unit).definition).ports, unit);
}
