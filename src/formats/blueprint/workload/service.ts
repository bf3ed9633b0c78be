import type { Template, Templated } from '../../../model/blueprint/blueprint.ts';
import type { Locator, Probe, ServiceSettings, TimedCommand } from '../../../model/blueprint/workload.ts';
import { messageOf } from '../../../model/errors.ts';
import { quote } from '../../problems/problems.ts';
import { unknown } from '../../problems/suggest.ts';
import { entryOf, get, isEmptyCollection, isNull, itemsOf, mapEntries, type Node, textOf } from '../../yaml/node.ts';
import { duration, flag, text } from '../../yaml/scalars.ts';
import { failures, httpStatus, restarts } from '../schema/schema.ts';
import type { Scope } from '../templates/scope.ts';

const SECOND = 1000;
const MINUTE = 60 * SECOND;
const PROBE_SETTINGS = { headers: 'http', status: 'http', file: 'log' };

/** Returns the one of `kinds` that a mapping has as a key, and reports a second. */
export function kindIn<Kind extends string>(
  node: Node | undefined,
  kinds: readonly Kind[],
  scope: Scope,
  { required = false } = {},
): Kind | undefined {
  const [kind, other] = kinds.filter((each) => get(node, each));
  if (other) scope.problems.add(entryOf(node, other)?.key, `"${other}" cannot go with "${kind}"; keep one`);
  if (!kind && required && node?.kind === 'mapping' && !scope.problems.within(node)) {
    scope.problems.add(node, `${kinds.length > 1 ? `one of ${kinds.join(', ')}` : `"${kinds[0]}"`} is missing here`);
  }
  return kind;
}

/** Reads a command, or a mapping with `run` and `timeout`. */
export function timedCommand(
  node: Node | undefined,
  timeout: number,
  scope: Scope,
): Templated<TimedCommand> | undefined {
  if (!node || isNull(node)) return undefined;
  kindIn(node, ['run'], scope, { required: true });
  const run = scope.command(node.kind === 'mapping' ? get(node, 'run') : node) ?? '';
  return { run, timeout: scope.setting(node, 'timeout', duration) ?? timeout };
}

export function portName(node: Node | undefined, scope: Scope): string {
  const name = scope.staticValue(node, 'port', text);
  const ports = scope.declared('ports');
  if (name !== undefined && !ports.includes(name)) {
    scope.problems.add(node, unknown('port', name, ports, 'name it under "ports", and give that name here'));
  }
  return name ?? '';
}

function pattern(node: Node | undefined, scope: Scope): string | Template {
  const source = scope.text(node) ?? '';
  try {
    if (typeof source === 'string') new RegExp(source);
  } catch (error) {
    scope.problems.add(
      node,
      `cannot read the regular expression ${quote(String(source))}: ${messageOf(error).split(': ').at(-1)}`,
    );
  }
  return source;
}

function httpProbe(node: Node | undefined, scope: Scope): Templated<Probe> {
  const written = get(node, 'http');
  const path = scope.text(written) ?? '/';
  if (typeof path === 'string' && !/^\/\S*$/.test(path)) {
    scope.problems.add(written, `"http" must be a path such as /health, not ${quote(path)}`);
  }
  const port = get(node, 'port') ? portName(get(node, 'port'), scope) : scope.declared('ports')[0];
  if (port === undefined) scope.problems.add(written, 'an http probe has no port to ask; name one under "ports"');
  const status = itemsOf(get(node, 'status')).flatMap((item) => scope.staticValue(item, 'status', httpStatus) ?? []);
  const headers = mapEntries(get(node, 'headers'), ({ value }) => scope.text(value));
  return { kind: 'http', port: port ?? '', path, headers, status: status.length > 0 ? status : undefined };
}

function readProbe(node: Node | undefined, scope: Scope, required: boolean): Templated<Probe> | undefined {
  // Beside `http`, `port` says which port to ask.
  const kinds = get(node, 'http') ? ['http', 'log', 'command'] : ['port', 'http', 'log', 'command'];
  const kind = kindIn(node, kinds, scope, { required });
  for (const [setting, owner] of Object.entries(PROBE_SETTINGS)) {
    if (get(node, setting) && !get(node, owner)) {
      scope.problems.add(entryOf(node, setting)?.key, `"${setting}" goes only with "${owner}"`);
    }
  }
  switch (kind) {
    case 'port':
      return { kind, port: portName(get(node, kind), scope) };
    case 'http':
      return httpProbe(node, scope);
    case 'log':
      return { kind, pattern: pattern(get(node, kind), scope), file: scope.text(get(node, 'file')) };
    case 'command':
      return { kind, command: scope.command(get(node, kind)) ?? '' };
    default:
      return undefined;
  }
}

function readLocator(node: Node | undefined, scope: Scope): Templated<Locator> {
  const kind = kindIn(node, ['pidfile', 'port', 'match', 'command'], scope);
  switch (kind) {
    case 'pidfile':
      return { kind, path: scope.text(get(node, kind)) ?? '' };
    case 'port':
      return { kind, port: portName(get(node, kind), scope) };
    case 'match':
      return { kind, pattern: pattern(get(node, kind), scope) };
    case 'command':
      return { kind, command: scope.command(get(node, kind)) ?? '' };
    default:
      return { kind: textOf(node) === 'none' ? 'none' : 'auto' };
  }
}

export function readService(node: Node | undefined, scope: Scope): Templated<ServiceSettings> | undefined {
  if (node?.kind !== 'mapping' || isEmptyCollection(node)) return undefined;
  if (!get(node, 'start') && !scope.problems.within(node))
    scope.problems.add(node, 'a service needs a "start" command');
  const [ready, alive, restart] = ['ready', 'alive', 'restart'].map((key) => get(node, key));
  const aliveProbe = readProbe(alive, scope, true);
  return {
    start: scope.command(get(node, 'start')) ?? '',
    detaches: scope.setting(node, 'detaches', flag),
    stop: scope.command(get(node, 'stop')),
    stopTimeout: scope.setting(node, 'stop-timeout', duration) ?? 10 * SECOND,
    reload: scope.command(get(node, 'reload')),
    check: timedCommand(get(node, 'check'), MINUTE, scope),
    cwd: scope.text(get(node, 'cwd')),
    ready: { probe: readProbe(ready, scope, false), timeout: scope.setting(ready, 'timeout', duration) ?? 5 * MINUTE },
    alive: aliveProbe && {
      probe: aliveProbe,
      every: scope.setting(alive, 'every', duration) ?? 5 * SECOND,
      failures: scope.setting(alive, 'failures', failures) ?? 3,
    },
    locator: readLocator(get(node, 'locator'), scope),
    restart: {
      max: scope.setting(restart, 'max', restarts) ?? 5,
      window: scope.setting(restart, 'window', duration) ?? 10 * MINUTE,
    },
  };
}
