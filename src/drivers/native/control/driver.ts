// billet's own kind of unit: resources, hooks and a supervised service, all written in the blueprint.

import { withChosenPorts } from '../../../controller/views/unit/ports.ts';
import type { ApplicationDetail } from '../../../model/api/details.ts';
import type { NativeDefinition } from '../../../model/blueprint/blueprint.ts';
import { mapValues, own } from '../../../model/value.ts';
import type { Driver } from '../../driver.ts';
import { installHookWarning } from './install-hook.ts';
import { Renderer } from './render.ts';

export const native: Driver<NativeDefinition> = {
  kind: 'native',

  declarations: ({ ports, needs, secrets, workload }) => ({
    label: "one of billet's own",
    ports,
    actions: workload.actions as ApplicationDetail['actions'],
    metrics: workload.metrics,
    requires: Object.keys(needs).filter((name) => needs[name] === 'required'),
    secrets,
    migrates: workload.hooks.migrate !== undefined,
    watchesConsumers: false,
  }),

  render: (view, vault, unit, definition) => new Renderer(view, vault).render(unit, definition),

  exposedPorts: (unit, { ports, expose }) =>
    withChosenPorts(ports, unit)
      .filter(({ name }) => expose.includes(name))
      .map(({ port }) => port),

  updateWarning: installHookWarning,

  pinSecrets: (definition, versions) => ({
    ...definition,
    secrets: mapValues(definition.secrets, (_, name) => own(versions, name) ?? 0),
  }),
};
