// A unit's spec: its definition, filled in by its driver.
import type { NoSpec, SpecInputs } from '../../../drivers/driver.ts';
import type { Instance } from '../../../model/machines/instance.ts';
import type { UnitIdentity, UnitSpec } from '../../../model/unit.ts';
import { canonical } from '../../../model/value.ts';
import type { UnitRecord } from '../../../store/records.ts';
import { selector } from '../../../store/state/indexes.ts';
import { memoized } from '../../../store/state/tracking.ts';
import type { View } from '../../../store/state/transaction.ts';
import { applicationFor } from '../records.ts';
import type { DecisionEnv, State } from '../state.ts';
import { hasStarted } from './lifecycle.ts';

export type Rendering = { kind: 'spec'; spec: UnitSpec; digest: string } | NoSpec;

const INSTANCE = selector('machines', ({ instance }) => instance);
const SPEC_INPUTS = selector('units', specInputs);

export function specInputs(unit: UnitRecord): SpecInputs {
  const { id, uid, machine, slot, revision, ports, portsTentative, principal, charmData } = unit;
  return { id, uid, machine, slot, revision, ports, portsTentative, principal, charmData };
}

/** None until the machine has been created. */
export function instanceOf(view: View, machine: string): Instance | undefined {
  return view.select(INSTANCE, machine);
}

export function identityOf({ id, uid }: Pick<UnitRecord, 'id' | 'uid'>, { unitsDir }: Instance): UnitIdentity {
  return { id: uid, name: id, dir: `${unitsDir}/${id.replace('/', '-')}` };
}

/** The spec for the revision that a unit is at. Most changes of a unit leave its spec as it is, so it is cached. */
export const specOf = memoized((state: State, name: string): Rendering => {
  const unit = state.select(SPEC_INPUTS, name);
  return unit ? renderSpec(state, state.env, unit) : { kind: 'waiting', message: 'it has been removed' };
});

export function renderSpec(view: View, { drivers, vault }: DecisionEnv, unit: SpecInputs): Rendering {
  const instance = instanceOf(view, unit.machine);
  if (!instance) return { kind: 'waiting', message: `waiting for machine ${unit.machine}` };
  const { definition } = applicationFor(view, unit);
  const rendered = drivers.of(definition).render(view, vault, unit, definition);
  if (rendered.kind !== 'spec') return rendered;

  const { secrets = [], restartCauses } = rendered;
  const filled = {
    revision: unit.revision,
    address: instance.address,
    sharesHost: instance.sharesHost,
    ...rendered.spec,
  };
  const restartKey = restartCauses === undefined ? '' : vault.digest(canonical(restartCauses));
  // The same records give the same order of keys, so the keys need not be sorted.
  const digest = vault.digest(JSON.stringify(filled) + JSON.stringify(secrets));
  return { kind: 'spec', spec: Object.assign(filled, { restartKey, secrets }), digest };
}

/** Whether the unit's service runs, and taking on this spec may restart it. */
export function mayRestart(unit: UnitRecord, rendering: Rendering): boolean {
  const { report } = unit;
  if (!hasStarted(unit) || !report?.restartKey || rendering.kind !== 'spec') return false;
  // The unit may have this very spec under another key, as after an upgrade of billet.
  return rendering.spec.restartKey !== report.restartKey && !report.digest.startsWith(`${rendering.digest}.`);
}
