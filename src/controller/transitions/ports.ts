// A port written as `8080+` is the first number from there that no other unit on the host has, and nothing listens on.
import type { Application } from '../../model/blueprint/blueprint.ts';
import { MAX_PORT, type Ports } from '../../model/blueprint/workload.ts';
import { BilletError } from '../../model/errors.ts';
import { applicationOf } from '../../model/names.ts';
import { mapValues, own } from '../../model/value.ts';
import type { UnitRecord } from '../../store/records.ts';
import type { Transaction } from '../../store/state/transaction.ts';
import { applicationFor, desiredApplication, existingDeployment } from '../views/records.ts';
import type { DecisionEnv } from '../views/state.ts';
import { portKey } from '../views/unit/ports.ts';
import { setUnitAttributes } from './unit.ts';

function declaredBy({ drivers }: DecisionEnv, application: Application | undefined): Ports {
  return application ? drivers.declarations(application.definition).ports : [];
}

/** The ports of the revision that the unit is heading for. */
function desiredPorts(tx: Transaction, env: DecisionEnv, unit: UnitRecord): Ports {
  return declaredBy(env, desiredApplication(tx, applicationOf(unit.id)));
}

/** Returns a function that gives the numbers which the units on a unit's host have. */
function takenPorts(tx: Transaction, env: DecisionEnv): (unit: UnitRecord) => Set<number> {
  const { sharesOneHost } = env.locationTypes.typeOf(existingDeployment(tx).location);
  const hosts = new Map<string, Set<number>>();
  const takenBeside = (unit: UnitRecord): Set<number> => {
    const host = sharesOneHost ? '' : unit.machine;
    const taken = hosts.get(host) ?? new Set();
    hosts.set(host, taken);
    return taken;
  };
  for (const unit of tx.all('units')) {
    const taken = takenBeside(unit);
    for (const { port, orHigher } of [...desiredPorts(tx, env, unit), ...declaredBy(env, applicationFor(tx, unit))]) {
      if (!orHigher) taken.add(port);
    }
    for (const port of Object.values(unit.ports ?? {})) taken.add(port);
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

/** Chooses the numbers that each unit lacks for the revision that it is heading for. */
export function choosePorts(tx: Transaction, env: DecisionEnv): void {
  const declared = tx.all('applications').flatMap(({ id }) => declaredBy(env, desiredApplication(tx, id)));
  if (!declared.some(({ orHigher }) => orHigher)) return;

  const takenBeside = takenPorts(tx, env);
  for (const unit of tx.all('units')) {
    const open = desiredPorts(tx, env, unit).filter((each) => each.orHigher && !own(unit.ports ?? {}, portKey(each)));
    if (open.length === 0) continue;
    const chosen = open.map((each) => [portKey(each), claimFrom(each.port, takenBeside(unit), unit)]);
    const ports = { ...unit.ports, ...Object.fromEntries(chosen) };
    // Only a new unit's choice is checked against the host, since a running unit may itself be what listens there.
    setUnitAttributes(tx, unit.id, unit.report ? { ports } : { ports, portsTentative: true });
  }
}

/** Makes a new unit's choice final, with other numbers in place of those that are `inUse` on its host. */
export function confirmPorts(tx: Transaction, env: DecisionEnv, name: string, inUse: number[]): void {
  const unit = tx.get('units', name);
  if (!unit) return;
  let { ports = {} } = unit;
  if (!unit.report && Object.values(ports).some((port) => inUse.includes(port))) {
    const taken = new Set([...takenPorts(tx, env)(unit), ...inUse]);
    ports = mapValues(ports, (port) => (inUse.includes(port) ? claimFrom(port, taken, unit) : port));
  }
  setUnitAttributes(tx, name, { ports, portsTentative: undefined });
}
