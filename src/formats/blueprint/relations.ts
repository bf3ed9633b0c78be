// Joins needs to ports, and checks that every required need can be met.
import type { NativeDefinition, Relation } from '../../model/blueprint/blueprint.ts';
import { own } from '../../model/value.ts';
import { type End, readPairs } from '../common/relation-pairs.ts';
import { type Edge, reportCycles } from '../problems/cycles.ts';
import { type Problems, quote } from '../problems/problems.ts';
import { unknown } from '../problems/suggest.ts';
import { entryOf, get, type Node, type Place } from '../yaml/node.ts';
import type { NativeDeclared } from './application/application.ts';
import { exposure } from './templates/exposure.ts';

interface Side extends End {
  declared: NativeDeclared;
}

interface Connection {
  consumer: NativeDeclared;
  need: string;
  provider: NativeDeclared;
  /** Undefined if the provider has no ports. */
  port?: string;
  place: Place;
}

function needsOf({ application: { definition } }: NativeDeclared): NativeDefinition['needs'] {
  return definition.kind === 'native' ? definition.needs : {};
}

function choices({ declared, name }: Side, section: 'needs' | 'ports'): string[] {
  return declared.scope.declared(section).filter((each) => name === undefined || each === name);
}

function connectionsFrom(from: Side, to: Side, place: Place): Connection[] {
  return choices(from, 'needs').flatMap((need) =>
    choices(to, 'ports').map((port) => ({ consumer: from.declared, need, provider: to.declared, port, place })),
  );
}

/** The ways to relate a named need to an application that has no port. */
function portlessConnections(from: Side, to: Side, place: Place): Connection[] {
  if (!from.name || to.name || choices(to, 'ports').length > 0) return [];
  return choices(from, 'needs').map((need) => ({ consumer: from.declared, need, provider: to.declared, place }));
}

function relationOf({ consumer, need, provider, port }: Connection): Relation {
  return [`${consumer.entry.name}:${need}`, port ? `${provider.entry.name}:${port}` : provider.entry.name];
}

/**
 * Finds the need and the port that two ends mean. The ends may be in either order, and a name may be left out where
 * only one fits.
 */
function join(a: Side, b: Side, place: Place, problems: Problems): Connection | undefined {
  const connections = [...connectionsFrom(a, b, place), ...connectionsFrom(b, a, place)];
  const [connection] = connections;
  if (connection && (connections.length === 1 || (a.name && b.name))) return connection;
  if (connection) {
    const examples = connections.slice(0, 3).map((each) => `[${relationOf(each).join(', ')}]`);
    return problems.add(place, `the relation can be read in more than one way; write ${examples.join(' or ')}`);
  }
  const [portless] = [...portlessConnections(a, b, place), ...portlessConnections(b, a, place)];
  if (portless) return portless;
  if (a.declared.isPartial || b.declared.isPartial) return undefined;
  for (const { declared, application, name, node } of [a, b]) {
    const names = [...declared.scope.declared('needs'), ...declared.scope.declared('ports')];
    if (name === undefined || names.includes(name)) continue;
    return problems.add(node, `${application} has no such end: ${unknown('need or port', name, names)}`);
  }
  return problems.add(place, `cannot relate ${a.text} to ${b.text}: one end must be a need, and the other a port`);
}

function checkExposedExports({ consumer, provider }: Connection, problems: Problems): void {
  for (const { name, place } of consumer.scope.exposedExports) {
    const value = get(get(provider.body, 'exports'), name);
    if (value?.kind !== 'mapping' && provider.scope.uses(value).secret) {
      problems.add(place, exposure(`${provider.entry.name}'s secret export ${quote(name)}`));
    }
  }
}

/** Reports each need that is not optional and is not in `served`. */
function checkNeedsMet(applications: NativeDeclared[], served: Set<string>, problems: Problems): void {
  for (const declared of applications) {
    const { name, key, value } = declared.entry;
    for (const [need, kind] of Object.entries(needsOf(declared))) {
      if (kind === 'optional' || served.has(name) || served.has(`${name}:${need}`)) continue;
      const advice = `add [${name}:${need}, APPLICATION:PORT] under "relations", or make it optional`;
      problems.add(
        entryOf(get(value, 'needs'), need)?.key ?? key,
        `${name} needs ${quote(need)}, which has no relation; ${advice}`,
      );
    }
  }
}

export function readRelations(
  section: Node | undefined,
  applications: NativeDeclared[],
  problems: Problems,
): Relation[] {
  const all = new Map(applications.map((declared) => [declared.entry.name, declared]));
  const relations = new Map<string, Relation>();
  const edges: Edge[] = [];
  /** The needs and applications that a relation was written for, whether or not that relation could be read. */
  const served = new Set<string>();
  const pairs = readPairs(section, [...all.keys()], problems);
  for (const { ends, node } of pairs) {
    const [a, b] = ends.map((end): Side | undefined => {
      const declared = all.get(end.application);
      return declared && { ...end, declared };
    });
    const hasCharm = [a, b].some((side) => side?.declared.application.definition.kind === 'charm');
    const connection = a && b && !hasCharm ? join(a, b, node, problems) : undefined;
    if (!connection) for (const end of ends) served.add(end.application);
    if (!a || !b) continue;
    const [charm, native] = get(a.declared.body, 'charm') ? [a, b] : [b, a];
    if (hasCharm && get(charm.declared.body, 'charm') && native.declared.application.definition.kind === 'native') {
      problems.add(node, `cannot relate the charm ${charm.application} to ${native.application}, which is not one`);
    }
    const relation: Relation = connection ? relationOf(connection) : [a.text, b.text];
    relations.set(relation.join(' '), relation);
    if (!connection) continue;
    served.add(relation[0]);
    checkExposedExports(connection, problems);
    if (own(needsOf(connection.consumer), connection.need) === 'required') {
      edges.push({ from: connection.consumer.entry.name, to: connection.provider.entry.name, place: node });
    }
  }

  const isSound = !section || (!problems.has(section) && pairs.every(({ ends }) => ends.length === 2));
  if (isSound) checkNeedsMet(applications, served, problems);
  reportCycles(edges, problems, (path) => `the required needs form a cycle, ${path}; make one of them optional`);
  return [...relations.values()];
}
