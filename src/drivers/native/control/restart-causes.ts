import { posix } from 'node:path';
import { withImpliedRestarts } from '../../../model/blueprint/implied-restarts.ts';
import { UNIT_TYPE } from '../../../model/blueprint/workload.ts';
import { notifiersOf, type Resource } from '../../../model/catalog/catalog.ts';
import type { UnitSpec } from '../../../model/unit.ts';

/**
 * The parts of a spec whose change may restart its service, so that the controller knows beforehand whether a unit
 * must be drained and wait for a batch. It errs on the side of "may". `dir` is the unit's directory.
 */
export function restartCauses(
  spec: Pick<UnitSpec, 'workload' | 'ports' | 'options' | 'revision' | 'installTemplate'>,
  dir: string,
): unknown {
  const { workload, ports, options, revision } = spec;
  if (!workload?.service) return undefined;
  const { service, env, user } = workload;
  // Making a file private notifies nothing.
  const resources = withImpliedRestarts(workload, dir).map(({ holdsSecret: _, ...resource }) => resource);
  const receivers = (service.reload ? ['service'] : ['service', 'reload']).map((title) => ({ type: UNIT_TYPE, title }));
  const notifiers = notifiersOf(resources, receivers);
  // Whether such an exec runs depends on the machine, so any change at all may set it off.
  const unpredictable = notifiers.some(
    ({ type, parameters }) => type === 'exec' && !parameters.refreshonly && !parameters.creates,
  );
  const causes = [
    service.start,
    service.cwd,
    env,
    user,
    ports,
    options,
    unpredictable ? [revision, resources] : [...notifiers, ...indirectCauses(resources, notifiers, dir)],
  ];
  const install = spec.installTemplate ?? workload.hooks.install?.run;
  return install === undefined ? causes : [...causes, install];
}

const EDITORS = ['file_line', 'ini_setting', 'host', 'ssh_authorized_key'];
const CONCATS = ['concat', 'concat_file'];
const FRAGMENTS = ['concat::fragment', 'concat_fragment'];

/** The path that a resource writes, or writes a part of. */
function pathOf({ type, title, parameters }: Resource, dir: string): string | undefined {
  let path = parameters.path ?? parameters.target;
  if (['file', 'archive', ...CONCATS].includes(type)) path = parameters.path ?? title;
  else if (![...EDITORS, ...FRAGMENTS].includes(type)) return undefined;
  return typeof path === 'string' ? posix.resolve(dir, path) : undefined;
}

/**
 * What notifies nothing itself, but makes a notifier act when it is changed or dropped: a concat's fragment, the resource
 * that writes an edited file, and the path of a file that takes the place of one in a copied directory.
 */
function indirectCauses(resources: Resource[], notifiers: Resource[], dir: string): unknown[] {
  const pathsOf = (test: (notifier: Resource) => unknown): string[] =>
    notifiers.filter(test).flatMap((notifier) => pathOf(notifier, dir) ?? []);
  const concats = notifiers.filter(({ type }) => CONCATS.includes(type));
  const edited = pathsOf(({ type }) => EDITORS.includes(type));
  const copied = pathsOf(({ type, parameters }) => type === 'file' && parameters.recurse);
  if (concats.length + edited.length + copied.length === 0) return [];

  const causes: unknown[] = [];
  for (const resource of resources) {
    const path = pathOf(resource, dir);
    if (path === undefined || notifiers.includes(resource) || EDITORS.includes(resource.type)) continue;
    const isFragmentOf = (concat: Resource): boolean =>
      concat.title === resource.parameters.target || pathOf(concat, dir) === path;
    const writesEdited = edited.some((each) => `${each}/`.startsWith(`${path}/`));
    if (writesEdited || (FRAGMENTS.includes(resource.type) && concats.some(isFragmentOf))) causes.push(resource);
    else if (copied.some((each) => path.startsWith(`${each}/`))) causes.push(path);
  }
  return causes;
}
