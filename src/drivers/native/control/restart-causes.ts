import { UNIT_TYPE } from '../../../model/blueprint/workload.ts';
import { type Reference, type Resource, reachableFrom } from '../../../model/catalog/catalog.ts';
import type { UnitSpec } from '../../../model/unit.ts';

/**
 * The parts of a spec whose change may restart its service, so that the controller knows beforehand whether a unit
 * must be drained and wait for a batch. It errs on the side of "may".
 */
export function restartCauses({
  workload,
  ports,
  options,
  revision,
}: Pick<UnitSpec, 'workload' | 'ports' | 'options' | 'revision'>): unknown {
  if (!workload?.service) return undefined;
  const { service, env, user } = workload;
  // Making a file private notifies nothing.
  const resources = workload.resources.map(({ holdsSecret: _, ...resource }) => resource);
  const notifiers = notifiersOf(resources, service.reload ? ['service'] : ['service', 'reload']);
  // Whether such an exec runs depends on the machine, so any change at all may set it off.
  const unpredictable = notifiers.some(
    ({ type, parameters }) => type === 'exec' && !parameters.refreshonly && !parameters.creates,
  );
  return [service.start, service.cwd, env, user, ports, options, unpredictable ? [revision, resources] : notifiers];
}

function notifiersOf(resources: Resource[], titles: string[]): Resource[] {
  const backwards: [Reference, Reference][] = [];
  for (const resource of resources) {
    for (const receiver of resource.notify ?? []) backwards.push([receiver, resource]);
    for (const sender of resource.subscribe ?? []) backwards.push([resource, sender]);
  }
  const receivers = titles.map((title) => ({ type: UNIT_TYPE, title }));
  return resources.filter(reachableFrom(receivers, backwards));
}
