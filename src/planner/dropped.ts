// What a plan does to the resources that units no longer declare. Only an agent knows which of them have changed since.
import type { Application, NativeDefinition } from '../model/blueprint/blueprint.ts';
import { isTemplate } from '../model/blueprint/blueprint.ts';
import { isSource, type SourceDirectory } from '../model/blueprint/source.ts';
import { applicationOf } from '../model/names.ts';
import type { Change, DroppedResource } from '../model/plan/plan.ts';
import { groupBy } from '../model/util/collections.ts';
import { own, same } from '../model/value.ts';

type Workload = NativeDefinition['workload'];
type Resource = Workload['resources'][number];
type Applications = Record<string, Application | null>;
type Outcome = Pick<DroppedResource, 'outcome' | 'note'>;

const PATH_TYPES = ['file', 'concat', 'concat_file', 'archive'];
const FRAGMENT_TYPES = ['concat::fragment', 'concat_fragment'];
const REMOVED: Outcome = { outcome: 'undone', note: 'is removed, or gets back what it replaced' };
const SEED: Outcome = { outcome: 'undone', note: 'is removed, unless it is in use' };
const CONTENT: Outcome = { outcome: 'undone', note: 'its content is removed, or gets back what it replaced' };

const OUTCOMES: Record<string, Outcome> = {
  ...Object.fromEntries(
    ['file', 'concat', 'concat_file', 'file_line', 'ini_setting', 'host', 'ssh_authorized_key', 'cron'].map((type) => [
      type,
      REMOVED,
    ]),
  ),
  ...Object.fromEntries(FRAGMENT_TYPES.map((type) => [type, { outcome: 'undone', note: 'leaves its file' }])),
  archive: { outcome: 'undone', note: 'what it unpacked is removed' },
  package: { outcome: 'stays', note: 'stays as it is' },
  user: { outcome: 'stays', note: 'stays as it is' },
  group: { outcome: 'stays', note: 'stays as it is' },
  service: { outcome: 'stays', note: 'is neither stopped nor disabled' },
  exec: { outcome: 'stays', note: 'what it did stays' },
  tidy: { outcome: 'stays', note: 'what it removed stays away' },
};

function textOf(value: unknown): string {
  return isTemplate(value) ? value.$template : String(value ?? '');
}

function pathOf({ type, title, parameters: { path, target } }: Resource): string {
  return PATH_TYPES.includes(textOf(type)) ? textOf(path ?? title) : textOf(path ?? target);
}

/** What a resource manages, which stays the same when only its title changes. */
function identityOf(resource: Resource): string {
  const { type, title, parameters } = resource;
  const { name = title, match, line, section, setting, user } = parameters;
  let parts: unknown[] = [type, name, user];
  if (type === 'archive') parts = [type];
  else if (PATH_TYPES.includes(textOf(type))) parts = ['file'];
  else if (type === 'file_line') parts = [type, match ?? line];
  else if (type === 'ini_setting') parts = [type, section, setting];
  else if (type === 'exec') parts = [type, title];
  return JSON.stringify([pathOf(resource), ...parts.map(textOf)]);
}

function outcomeOf({ type, parameters }: Resource): Outcome | undefined {
  const outcome = own(OUTCOMES, textOf(type));
  if (type === 'file' && String(parameters.replace) === 'false') return SEED;
  if (outcome !== REMOVED || parameters.ensure !== 'absent') return outcome;
  if (type === 'cron' || type === 'ssh_authorized_key') return { outcome: 'stays', note: 'what it removed stays away' };
  return { outcome: 'undone', note: 'what it removed comes back' };
}

/** The directory that a resource copies. */
function treeOf({ type, parameters: { source, recurse } }: Resource): SourceDirectory | undefined {
  const copies = type === 'file' && recurse !== undefined && String(recurse) !== 'false' && isSource(source);
  return copies && source.$source.kind === 'folder' ? source.$source : undefined;
}

/** The topmost entries of one directory that another lacks. */
function goneFrom(before: SourceDirectory, after: SourceDirectory | undefined, path: string): string[] {
  return Object.entries(before.entries).flatMap(([name, entry]) => {
    const next = after && own(after.entries, name);
    if (!next) return [`${path}/${name}`];
    return entry.kind === 'folder' && next.kind === 'folder' ? goneFrom(entry, next, `${path}/${name}`) : [];
  });
}

/** Whether a `file` that is still declared no longer says what is in it. */
function dropsContent(before: Resource, { type, parameters }: Resource): boolean {
  const hasContent = ({ content, source, target }: Resource['parameters']): boolean =>
    (content ?? source ?? target) !== undefined;
  if (type !== 'file' || !hasContent(before.parameters) || hasContent(parameters)) return false;
  return String(parameters.replace) !== 'false' && ['', 'file', 'present'].includes(textOf(parameters.ensure));
}

function describe(resource: Resource, outcome = outcomeOf(resource)): DroppedResource[] {
  return outcome ? [{ resource: `${textOf(resource.type)} ${textOf(resource.title)}`, ...outcome }] : [];
}

const MANIFEST: DroppedResource = {
  resource: 'manifest',
  outcome: 'undone',
  note: 'any files, lines and jobs that it no longer declares are undone',
};

function droppedBetween(before: Workload, after: Workload | undefined): DroppedResource[] {
  const declared = new Map(after?.resources.map((resource) => [identityOf(resource), resource]));
  const dropped = before.resources.flatMap((resource): DroppedResource[] => {
    const next = declared.get(identityOf(resource));
    if (!next) return describe(resource);
    const tree = treeOf(resource);
    if (!tree && dropsContent(resource, next)) return describe(resource, CONTENT);
    // What a source that is not in the blueprint holds is not known here.
    if (!tree || (next.parameters.source !== undefined && !treeOf(next))) return [];
    const outcome = outcomeOf(resource) ?? REMOVED;
    return goneFrom(tree, treeOf(next), pathOf(resource)).map((path) => ({ resource: `file ${path}`, ...outcome }));
  });
  return before.manifest && !same(before.manifest, after?.manifest) ? [...dropped, MANIFEST] : dropped;
}

/** What a removed unit has outside its directory, which is deleted whole. Its commands are taken to have worked there. */
function droppedWithUnits({ resources, manifest }: Workload, units: string[]): DroppedResource[] {
  const isOutside = (resource: Resource): boolean =>
    resource.type !== 'exec' && !FRAGMENT_TYPES.includes(textOf(resource.type)) && /^$|^\//.test(pathOf(resource));
  const dropped = [...resources.filter(isOutside).flatMap((each) => describe(each)), ...(manifest ? [MANIFEST] : [])];
  return dropped.map((each) => ({ ...each, units }));
}

function workloadOf(applications: Applications, name: string): Workload | undefined {
  const definition = own(applications, name)?.definition;
  return definition?.kind === 'native' ? definition.workload : undefined;
}

/** By application: the resources that its changed or removed units stop declaring. Undefined if there are none. */
export function droppedResources(
  changes: Change[],
  before: Applications,
  after: Applications,
): Record<string, DroppedResource[]> | undefined {
  const updated = changes
    .filter((change) => change.kind === 'update-application')
    .map(({ application }) => application);
  const units = changes.filter((change) => change.kind === 'remove-unit').map(({ unit }) => unit);
  const removed = groupBy(units, applicationOf);
  const entries: [string, DroppedResource[]][] = [];
  for (const name of new Set([...updated, ...removed.keys()])) {
    const workload = workloadOf(before, name);
    if (!workload) continue;
    const leaving = removed.get(name);
    const dropped = [
      ...(updated.includes(name) ? droppedBetween(workload, workloadOf(after, name)) : []),
      ...(leaving ? droppedWithUnits(workload, leaving) : []),
    ];
    if (dropped.length > 0) entries.push([name, dropped]);
  }
  return entries.length > 0 ? Object.fromEntries(entries) : undefined;
}
