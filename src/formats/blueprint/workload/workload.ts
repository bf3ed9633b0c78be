import { basename, dirname } from 'node:path';
import type { Templated } from '../../../model/blueprint/blueprint.ts';
import type { Action, Metric, Workload } from '../../../model/blueprint/workload.ts';
import { messageOf } from '../../../model/errors.ts';
import { type Files, pathFrom } from '../../files/files.ts';
import { quote } from '../../problems/problems.ts';
import { type Entry, entryOf, get, isNull, itemsOf, mapEntries, type Node, textOf } from '../../yaml/node.ts';
import { duration, text } from '../../yaml/scalars.ts';
import { shell } from '../schema/schema.ts';
import { checkFreeValue } from '../schema/values.ts';
import type { Scope } from '../templates/scope.ts';
import { linkResources } from './references.ts';
import { readResource } from './resources.ts';
import { kindIn, readService, timedCommand } from './service.ts';
import { takeSource } from './sources.ts';

const MINUTE = 60_000;
const HOOK_TIMEOUT_MS = 10 * MINUTE;
/** A migration gets a long timeout, since killing it halfway does more harm than waiting. */
const MIGRATE_TIMEOUT_MS = 24 * 60 * MINUTE;
const ACTION_TIMEOUT_MS = 60 * MINUTE;
const METRIC_INTERVAL_MS = 30_000;
const REPAIR_INTERVAL_MS = 5 * MINUTE;

/** Reads a cron schedule. An empty schedule means none, so that an option can turn it off. */
function readSchedule(node: Node | undefined, scope: Scope): string | undefined {
  const schedule = scope.staticValue(node, 'schedule', text)?.trim();
  if (!schedule) return undefined;
  const refuse = (why: string): undefined =>
    scope.problems.add(node, `cannot read the schedule ${quote(schedule)}: ${why}`);
  if (!/^(@[a-z]+|[^\s:]+(\s+[^\s:]+){4})$/.test(schedule)) {
    return refuse('write five fields (minute, hour, day, month, weekday), as in "0 3 * * *"');
  }
  // Loaded on first use, since few blueprints have a schedule.
  const { Cron }: typeof import('croner') = require('croner');
  try {
    return new Cron(schedule).nextRun() ? schedule : refuse('that day never comes');
  } catch (error) {
    return refuse(messageOf(error).replace(/^CronPattern: /, ''));
  }
}

function readEnv(parent: Node, scope: Scope): Templated<Workload['env']> {
  return mapEntries(get(parent, 'env'), ({ value }) => scope.text(value));
}

function readAction({ value: node }: Entry, scope: Scope): Templated<Action> | undefined {
  const command = timedCommand(node, ACTION_TIMEOUT_MS, scope);
  const schedule = readSchedule(get(node, 'schedule'), scope);
  const params = mapEntries(get(node, 'params'), ({ name, key, value }) => {
    const fallback = entryOf(value, 'default')?.value;
    if (fallback) checkFreeValue(fallback, scope.problems);
    else if (schedule) scope.problems.add(key, `${quote(name)} needs a default, since the action runs on a schedule`);
    return { default: fallback && scope.value(fallback), description: textOf(get(value, 'description')) };
  });
  const env = get(node, 'env') && readEnv(node, scope);
  return command && { ...command, description: textOf(get(node, 'description')), params, env, schedule };
}

function readMetric({ value: node }: Entry, scope: Scope): Templated<Metric> | undefined {
  const kind = kindIn(node, ['command', 'url'], scope, { required: true });
  const every = scope.setting(node, 'every', duration) ?? METRIC_INTERVAL_MS;
  const json = scope.setting(node, 'json', text)?.match(/[^.]+/g) ?? undefined;
  if (kind === 'command') return { kind, every, json, command: scope.command(get(node, kind)) ?? '' };
  const url = scope.text(get(node, 'url'));
  if (typeof url === 'string' && !/^https?:\/\//.test(url)) {
    scope.problems.add(get(node, 'url'), `"url" must start with http:// or https://, not ${quote(url)}`);
  }
  return url === undefined ? undefined : { kind: 'url', every, json, url };
}

function readExport({ value: node }: Entry, scope: Scope): Templated<Workload['exports'][string]> | undefined {
  if (isNull(node)) return undefined;
  kindIn(node, ['command'], scope, { required: true });
  checkFreeValue(node, scope.problems);
  if (node.kind !== 'mapping') return { kind: 'value', value: scope.value(node) };
  return { kind: 'command', command: scope.command(get(node, 'command')) ?? '' };
}

function readManifest(body: Node, scope: Scope, files: Files): Workload['manifest'] {
  const manifest = get(body, 'manifest');
  const directories = get(body, 'modulepath');
  const config = get(body, 'hiera-config');
  if (!manifest) {
    if (config) scope.problems.add(config, '"hiera-config" goes only with "manifest"');
    return directories && scope.problems.add(directories, '"modulepath" goes only with "manifest"');
  }
  const modulepath = itemsOf(directories).flatMap((written) =>
    itemsOf(scope.resolveStatic(written, 'modulepath'))
      .flatMap((item) => textOf(item)?.split(':') ?? [])
      .flatMap((path) => takeSource({ written }, path, scope, files) ?? []),
  );
  const path = scope.staticValue(manifest, 'manifest', text);
  const main = path === undefined ? undefined : takeSource({ written: manifest }, path, scope, files);
  const hiera = config && readHiera(config, scope, files);
  return main && { main, modulepath, ...(hiera && { hiera }) };
}

/** Takes the whole directory of hiera.yaml, since only the machine's facts decide which data files are read. */
function readHiera(node: Node, scope: Scope, files: Files): NonNullable<Workload['manifest']>['hiera'] {
  const path = scope.staticValue(node, 'hiera-config', text);
  if (path === undefined || !scope.problems.attempt(node, () => files.read(pathFrom(node, path)))) return undefined;
  const directory = takeSource({ written: node }, dirname(path), scope, files);
  return directory && { folder: directory, file: basename(path) };
}

export function readWorkload(body: Node, scope: Scope, files: Files): Templated<Workload> {
  scope.shell = scope.setting(body, 'shell', shell);
  const service = readService(get(body, 'service'), scope);
  const list = get(body, 'resources');
  const items = list?.kind === 'list' ? list.items : [];
  const resources = items.flatMap((item) => readResource(item, scope, files) ?? []);
  linkResources(resources, get(body, 'service'), scope, resources.length === items.length);
  const repair = get(body, 'repair');
  return {
    user: scope.text(get(body, 'user')) || undefined,
    env: readEnv(body, scope),
    resources: resources.map(({ resource }) => resource),
    manifest: readManifest(body, scope, files),
    repairEvery: repair?.kind === 'scalar' ? 0 : (scope.setting(repair, 'every', duration) ?? REPAIR_INTERVAL_MS),
    service,
    hooks: mapEntries(get(body, 'hooks'), ({ name, value }) =>
      timedCommand(value, name === 'migrate' ? MIGRATE_TIMEOUT_MS : HOOK_TIMEOUT_MS, scope),
    ),
    actions: mapEntries(get(body, 'actions'), (entry) => readAction(entry, scope)),
    metrics: mapEntries(get(body, 'metrics'), (entry) => readMetric(entry, scope)),
    exports: mapEntries(get(body, 'exports'), (entry) => readExport(entry, scope)),
  };
}
