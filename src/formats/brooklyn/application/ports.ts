// Which config keys are an application's ports.

import { type Entity, lineage } from '../entities/entities.ts';
import type { Application, Layout } from '../entities/layout.ts';
import { keyName, unusedName } from '../names.ts';
import { attempt, recover } from '../refusal.ts';
import { type Found, findConfig, flagIn, isPort, mappingAt, parameterOf, portFrom } from '../values/config.ts';
import { holeIn, known, settled } from '../values/results.ts';
import type { Port, View } from '../values/view.ts';

const SSH_PORT = 22;

/** Its number in this deploy, or nothing if it has none yet or is no port at all. */
function portAt(key: string, { result, place }: Found, isTyped: boolean): Omit<Port, 'name'> | undefined {
  const input = holeIn(result)?.peek ? holeIn(result) : undefined;
  const number = portFrom(input?.peek ? input.peek(place) : settled(result, place));
  if (number === null || (!isTyped && !/^[1-9]\d{0,4}\+?$/.test(String(number)))) return undefined;
  return { key, isTyped, place, number: String(number), value: input?.template ?? String(number) };
}

/** Parameters of the type `port`, and what else Brooklyn opens in a firewall. */
function candidatesOf(view: View, entity: Entity): Omit<Port, 'name'>[] {
  const { problems } = view.translation;
  const keys = new Set(lineage(entity).flatMap(({ parameters, config }) => [...parameters.keys(), ...config.keys()]));
  const infers = attempt(problems, () => flagIn(findConfig(view, entity, 'inboundPorts.autoInfer'))) ?? true;
  const read = (key: string, isTyped: boolean): Omit<Port, 'name'> | undefined => {
    const found = findConfig(view, entity, key);
    return found && portAt(key, found, isTyped);
  };
  const named = [...keys].flatMap((key) => {
    if (entity.parameters.has(key) && isPort(parameterOf(entity, key)))
      return attempt(problems, () => read(key, true)) ?? [];
    const isInferred = infers && (key.endsWith('.port') || isPort(parameterOf(entity, key)));
    // One that is only known later is another entity's.
    return (
      (isInferred &&
        recover(
          () => read(key, false),
          () => undefined,
        )) ||
      []
    );
  });
  const listed = attempt(problems, () => {
    const inbound = mappingAt(view, entity, 'provisioning.properties').get('inboundPorts');
    return [
      inbound && { result: inbound.get(), place: inbound.place },
      findConfig(view, entity, 'required.ports'),
    ].flatMap((found) =>
      (found ? (JSON.stringify(settled(found.result, found.place)).match(/\d+/g) ?? []) : []).flatMap((digits) =>
        found && Number(digits) !== SSH_PORT
          ? (portAt(`port.${digits}`, { ...found, result: known(digits, found.place) }, false) ?? [])
          : [],
      ),
    );
  });
  return [...named.filter(({ isTyped }) => isTyped), ...named.filter(({ isTyped }) => !isTyped), ...(listed ?? [])];
}

/** With `oneHost`, all the machines share their ports. */
export function planPorts(view: View, layout: Layout, oneHost: boolean): Map<Entity, Port[]> {
  const candidates = new Map(layout.applications.map((each) => [each, candidatesOf(view, each.entity)]));
  const portsOf = (application: Application): Port[] => {
    const rivals = (oneHost ? layout.applications : layout.beside(application)).filter((each) => each !== application);
    const contested = new Set(rivals.flatMap((rival) => candidates.get(rival) ?? []).map(({ number }) => number));
    const ports: Port[] = [];
    for (const port of candidates.get(application) ?? []) {
      const isTwin = ports.some(({ number }) => number === port.number);
      // A key such as db.port may be where a client connects. To claim it would keep the client from starting.
      if (!port.isTyped && !port.number.endsWith('+') && (isTwin || contested.has(port.number))) {
        if (!isTwin && !oneHost)
          view.translation.problems.warn(
            port.place,
            `port ${port.number} is named by two entities on one machine, so neither claims or opens it; make it a parameter of the type "port" on one`,
          );
        continue;
      }
      const name = unusedName(keyName(port.key.replace(/\.port$/, '')), (taken) =>
        ports.some((each) => each.name === taken),
      );
      ports.push({ ...port, name });
    }
    return ports;
  };
  return new Map(layout.applications.map((each) => [each.entity, portsOf(each)]));
}
