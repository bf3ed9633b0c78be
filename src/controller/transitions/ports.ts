// A port written as `8080+` is the first number from there that no other unit on the host has, and nothing listens on.
import type { Definition } from '../../model/blueprint/blueprint.ts';
import { MAX_PORT, type Port, type Ports } from '../../model/blueprint/workload.ts';
import { BilletError } from '../../model/errors.ts';
import { applicationOf } from '../../model/names.ts';
import { mapValues, own } from '../../model/value.ts';
import type { LocationRegistry } from '../../providers/traits.ts';
import type { UnitRecord } from '../../store/records.ts';
import type { Transaction } from '../../store/state/transaction.ts';
import { applicationAt, applicationFor, recordOf } from '../views/records.ts';

/** With the lowest number in it, a choice holds until that changes, and is still there after a rollback. */
function keyOf({ name, port }: Port): string {
  return `${name}:${port}`;
}

function declaredIn(definition: Definition): Ports {
  return definition.kind === 'native' ? definition.ports : [];
}

/** The unit's ports, with the numbers that it has. */
export function portsOf(unit: UnitRecord, definition: Definition): Ports {
  return declaredIn(definition).map((each) =>
    each.orHigher ? { name: each.name, port: own(unit.ports ?? {}, keyOf(each)) ?? each.port } : each,
  );
}

function wantedBy(draft: Transaction, unit: UnitRecord): Ports {
  const application = draft.get('applications', applicationOf(unit.id));
  return application ? declaredIn(applicationAt(draft, application.id, application.revision).definition) : [];
}

/** Gives a function for the numbers that the units on a unit's host have. In some locations, all machines are one host. */
function claimsIn(draft: Transaction, types: LocationRegistry): (unit: UnitRecord) => Set<number> {
  const record = recordOf(draft);
  const oneHost = record && types.typeOf(record.location).sharesOneHost;
  const hosts = new Map<string, Set<number>>();
  const takenBeside = (unit: UnitRecord): Set<number> => {
    const host = oneHost ? '' : unit.machine;
    const taken = hosts.get(host) ?? new Set();
    hosts.set(host, taken);
    return taken;
  };
  for (const unit of draft.all('units')) {
    const declared = [...wantedBy(draft, unit), ...declaredIn(applicationFor(draft, unit).definition)];
    const fixed = declared.flatMap(({ port, orHigher }) => (orHigher ? [] : [port]));
    for (const port of [...fixed, ...Object.values(unit.ports ?? {})]) takenBeside(unit).add(port);
  }
  return takenBeside;
}

function claimFrom(lowest: number, taken: Set<number>, unit: UnitRecord): number {
  let port = lowest;
  while (taken.has(port)) port++;
  if (port > MAX_PORT)
    throw new BilletError('conflict', `cannot give ${unit.id} a port: all from ${lowest} are taken; start lower`);
  taken.add(port);
  return port;
}

/** Chooses for the revision that each unit is heading for. */
export function choosePorts(draft: Transaction, types: LocationRegistry): void {
  const declared = draft
    .all('applications')
    .flatMap(({ id, revision }) => declaredIn(applicationAt(draft, id, revision).definition));
  if (!declared.some(({ orHigher }) => orHigher)) return;

  const takenBeside = claimsIn(draft, types);
  for (const unit of draft.all('units')) {
    const open = wantedBy(draft, unit).filter((each) => each.orHigher && !own(unit.ports ?? {}, keyOf(each)));
    if (open.length === 0) continue;
    const chosen = open.map((each) => [keyOf(each), claimFrom(each.port, takenBeside(unit), unit)]);
    const ports = { ...unit.ports, ...Object.fromEntries(chosen) };
    // A listener on the host of a unit that runs may be its own.
    draft.patch('units', unit.id, unit.report ? { ports } : { ports, portsTentative: true });
  }
}

/** Makes a new unit's choice final, with other numbers in place of those that are `inUse` on its host. */
export function confirmPorts(draft: Transaction, types: LocationRegistry, name: string, inUse: number[]): void {
  const unit = draft.get('units', name);
  if (!unit) return;
  let { ports = {} } = unit;
  if (!unit.report && Object.values(ports).some((port) => inUse.includes(port))) {
    const taken = new Set([...claimsIn(draft, types)(unit), ...inUse]);
    ports = mapValues(ports, (port) => (inUse.includes(port) ? claimFrom(port, taken, unit) : port));
  }
  draft.patch('units', name, { ports, portsTentative: undefined });
}
