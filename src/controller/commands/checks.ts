// Refuses a blueprint that cannot be deployed to this deployment, before anything is planned.
import type { DeployRequest } from '../../model/api/requests.ts';
import type { Application, Blueprint } from '../../model/blueprint/blueprint.ts';
import { BilletError, type Problem } from '../../model/errors.ts';
import type { Plan } from '../../model/plan/plan.ts';
import { own } from '../../model/value.ts';
import type { View } from '../../store/state/transaction.ts';
import { checkLocationChange } from '../location/changes.ts';
import { changeableDeployment, deploymentOf, desiredApplication, membersOf } from '../views/records.ts';
import type { DecisionEnv } from '../views/state.ts';

/** Refuses a file that only happens to have the deployment's name, and a location that would move the deployment. */
export function checkIdentity(view: View, env: DecisionEnv, { blueprint, namedByFile, origin }: DeployRequest): void {
  if (!deploymentOf(view)) return;
  const { name } = view;
  const record = changeableDeployment(view);
  if (namedByFile && record.origin !== origin) {
    const advice = `say --name ${name} to change that deployment, or another --name to make a new one`;
    throw new BilletError(
      'conflict',
      `the deployment "${name}" came from ${record.origin}, not from this file; ${advice}`,
    );
  }
  checkLocationChange(view, env.locationTypes, record.location, blueprint.location);
}

/** What the drivers say of the blueprint. */
export function driverFindings(env: DecisionEnv, blueprint: Blueprint): { errors: Problem[]; warnings: string[] } {
  const location = env.locationTypes.typeOf(blueprint.location);
  const findings = env.drivers.all.flatMap((driver) => driver.checkBlueprint?.(blueprint, location) ?? []);
  return { errors: findings.flatMap(({ errors }) => errors), warnings: findings.flatMap(({ warnings }) => warnings) };
}

/** Refuses a blueprint that a driver cannot run, or that would turn an application's units into another kind. */
export function checkKinds(view: View, env: DecisionEnv, blueprint: Blueprint): void {
  const { errors } = driverFindings(env, blueprint);
  if (errors.length > 0) throw new BilletError('invalid', errors);

  const labelOf = ({ definition }: Application): string => env.drivers.declarations(definition).label;
  for (const [name, application] of Object.entries(blueprint.applications)) {
    const before = desiredApplication(view, name);
    if (!before || labelOf(before) === labelOf(application)) continue;
    const advice = `"billet remove-application ${name}" first, or use another name`;
    errors.push({ message: `cannot turn ${name} from ${labelOf(before)} into ${labelOf(application)}; ${advice}` });
  }
  if (errors.length > 0) throw new BilletError('invalid', errors);
}

/** What the drivers say of the plan's updates to units that exist already. */
export function updateWarnings(view: View, env: DecisionEnv, blueprint: Blueprint, { changes }: Plan): string[] {
  const leaving = new Set(changes.filter((change) => change.kind === 'remove-unit').map(({ unit }) => unit));
  const warnings: string[] = [];
  for (const change of changes) {
    if (change.kind !== 'update-application') continue;
    const name = change.application;
    const before = desiredApplication(view, name)?.definition;
    const after = own(blueprint.applications, name);
    if (!after || before?.kind !== after.definition.kind) continue;
    const units = membersOf(view, name).filter(({ id, report }) => report && !leaving.has(id));
    const names = units.map(({ id }) => id);
    const warning = env.drivers.of(before).updateWarning?.(name, before, after, names);
    if (warning) warnings.push(warning);
  }
  return warnings;
}
