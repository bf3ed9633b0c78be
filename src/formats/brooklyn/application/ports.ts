// Decides which config keys are an application's ports.

import { type Entity, lineage } from '../entities/entity.ts';
import type { Application, Layout } from '../entities/layout.ts';
import { keyName, unusedName } from '../names.ts';
import { attempt, recover } from '../refusal.ts';
import { type Found, findConfig, flagIn, isPort, mappingAt, parameterOf, portFrom } from '../values/config.ts';
import { holeIn, known, staticValue } from '../values/results.ts';
import type { Port, View } from '../values/view.ts';

const SSH_PORT = 22;

type Candidate = Omit<Port, 'name'>;

/** The port that a key holds in this deploy, or undefined if it has no value yet or is no port. */
function portAt(key: string, { result, place }: Found, isTyped: boolean): Candidate | undefined {
  const input = holeIn(result)?.peek ? holeIn(result) : undefined;
  const number = portFrom(input?.peek ? input.peek(place) : staticValue(result, place));
  if (number === null || (!isTyped && !/^[1-9]\d{0,4}\+?$/.test(String(number)))) return undefined;
  return { key, isTyped, place, number: String(number), value: input?.template ?? String(number) };
}

/** An entity's possible ports: parameters of the type `port`, and whatever else Brooklyn opens in a firewall. */
function candidatesOf(view: View, entity: Entity): Candidate[] {
  const { problems } = view.translation;
  const keys = new Set(lineage(entity).flatMap(({ parameters, config }) => [...parameters.keys(), ...config.keys()]));
  const infers = attempt(problems, () => flagIn(findConfig(view, entity, 'inboundPorts.autoInfer'))) ?? true;
  const read = (key: string, isTyped: boolean): Candidate | undefined => {
    const found = findConfig(view, entity, key);
    return found && portAt(key, found, isTyped);
  };

  const typed: Candidate[] = [];
  const inferred: Candidate[] = [];
  for (const key of keys) {
    const isDeclared = isPort(parameterOf(entity, key));
    if (isDeclared && entity.parameters.has(key)) {
      const port = attempt(problems, () => read(key, true));
      if (port) typed.push(port);
    } else if (infers && (isDeclared || key.endsWith('.port'))) {
      // An inferred port that is only known later is another entity's, so a refusal is no error.
      const port = recover(
        () => read(key, false),
        () => undefined,
      );
      if (port) inferred.push(port);
    }
  }
  return [...typed, ...inferred, ...(attempt(problems, () => listedPorts(view, entity)) ?? [])];
}

/** The numbers in `inboundPorts` and `required.ports`, apart from SSH's. */
function listedPorts(view: View, entity: Entity): Candidate[] {
  const inbound = mappingAt(view, entity, 'provisioning.properties').get('inboundPorts');
  const lists = [
    inbound && { result: inbound.get(), place: inbound.place },
    findConfig(view, entity, 'required.ports'),
  ].filter((found) => found !== undefined);
  const ports: Candidate[] = [];
  for (const { result, place } of lists) {
    for (const digits of JSON.stringify(staticValue(result, place)).match(/\d+/g) ?? []) {
      const port = portAt(`port.${digits}`, { result: known(digits, place), place }, false);
      if (port && Number(digits) !== SSH_PORT) ports.push(port);
    }
  }
  return ports;
}

/** Chooses each entity's ports. With `oneHost`, all the machines share one set of port numbers. */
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
