import { withImpliedRestarts } from '../../../model/blueprint/implied-restarts.ts';
import { UNIT_TYPE } from '../../../model/blueprint/workload.ts';
import { notifiersOf } from '../../../model/catalog/catalog.ts';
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
    unpredictable ? [revision, resources] : notifiers,
  ];
  const install = spec.installTemplate ?? workload.hooks.install?.run;
  return install === undefined ? causes : [...causes, install];
}
