// A port written as `8080+` is the first number from there that no other unit on the host has.
import type { Definition } from '../model/blueprint.ts';
import { BilletError } from '../model/errors.ts';
import { applicationOf } from '../model/names.ts';
import { own } from '../model/value.ts';
import { MAX_PORT, type Port, type Ports } from '../model/workload.ts';
import type { Draft } from '../store/draft.ts';
import type { UnitRecord } from '../store/records.ts';
import { applicationAt, applicationFor } from './lookup.ts';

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

/** Chooses for the revision that each unit is heading for. With `oneHost`, all machines share their ports. */
export function choosePorts(draft: Draft, oneHost: boolean): void {
  const wanted = new Map(
    draft
      .all('applications')
      .map(({ id, revision }) => [id, declaredIn(applicationAt(draft, id, revision).definition)]),
  );
  if (![...wanted.values()].flat().some(({ orHigher }) => orHigher)) return;

  const units = draft.all('units').map((unit) => ({ unit, ports: wanted.get(applicationOf(unit.id)) ?? [] }));
  const hosts = new Map<string, Set<number>>();
  const takenBeside = (unit: UnitRecord): Set<number> => {
    const host = oneHost ? '' : unit.machine;
    const taken = hosts.get(host) ?? new Set();
    hosts.set(host, taken);
    return taken;
  };
  for (const { unit, ports } of units) {
    const fixed = [...ports, ...declaredIn(applicationFor(draft, unit).definition)].filter(({ orHigher }) => !orHigher);
    for (const port of [...fixed.map(({ port }) => port), ...Object.values(unit.ports ?? {})])
      takenBeside(unit).add(port);
  }
  for (const { unit, ports } of units) {
    const open = ports.filter((each) => each.orHigher && own(unit.ports ?? {}, keyOf(each)) === undefined);
    if (open.length === 0) continue;
    const taken = takenBeside(unit);
    const chosen = { ...unit.ports };
    for (const each of open) {
      let { port } = each;
      while (taken.has(port)) port++;
      if (port > MAX_PORT) {
        throw new BilletError(
          'conflict',
          `cannot give ${unit.id} a port: all from ${each.port} are taken; start lower`,
        );
      }
      taken.add(port);
      chosen[keyOf(each)] = port;
    }
    draft.patch('units', unit.id, { ports: chosen });
  }
}
