// `plan` and `deploy`: from a blueprint to wanted state, in one transaction.
import type { Blueprint } from '../model/blueprint.ts';
import { BilletError } from '../model/errors.ts';
import type { Plan } from '../model/plan.ts';
import type { DeployRequest, PlanAnswer, Question, Settings, Started } from '../model/requests.ts';
import { hashesIn } from '../model/source.ts';
import { mapValues, own, same } from '../model/value.ts';
import { plan as makePlan } from '../planner/plan.ts';
import type { Draft, View } from '../store/draft.ts';
import type { SecretRecord } from '../store/records.ts';
import { applyPlan, checkRemovals } from './apply-plan.ts';
import type { Deployment } from './deployment.ts';
import { blueprintAt, changeable, existing, modelOf, recordOf } from './lookup.ts';
import { openOperation } from './operations.ts';
import { checkMove, type Supply, supplyFor } from './supply.ts';
import type { World } from './world.ts';

const GENERATED_SECRET_BYTES = 16;

interface Prepared extends PlanAnswer {
  blueprint: Blueprint;
  secrets: SecretRecord[];
}

export function settingsOf(view: View, name: string): Settings {
  const { location, revision } = existing(view, name);
  return { location, inputs: blueprintAt(view, revision).inputs, secrets: view.all('secrets').map(({ id }) => id) };
}

export async function preview(deployment: Deployment, request: DeployRequest): Promise<PlanAnswer> {
  const { ledger, world } = deployment;
  checkIdentity(ledger, request);
  const supply = await supplyAt(deployment, request);
  const { model, plan } = prepare(ledger, world, request, supply);
  return { model, plan };
}

export async function deploy(deployment: Deployment, request: DeployRequest): Promise<Started | Question> {
  const { ledger, world, name } = deployment;
  refuseCharms(request.blueprint);
  checkIdentity(ledger, request);
  const supply = await supplyAt(deployment, request);
  const hashes = hashesIn(request.blueprint.applications);
  const missing = await world.store.blobs.missing(hashes, world.clock.now());
  if (missing.length > 0)
    throw new BilletError('invalid', `cannot deploy: ${missing.length} of the blueprint's files were not uploaded`);

  // Planned inside the update, so that two commands at once each see what the other did.
  return ledger.update((draft) => {
    checkIdentity(draft, request);
    const { blueprint, secrets, model, plan } = prepare(draft, world, request, supply);
    const question = checkRemovals(
      draft,
      plan.changes,
      request,
      (application) => own(blueprint.applications, application)?.protect ?? false,
    );
    if (question) return question;

    const previous = recordOf(draft);
    let revision = previous?.revision ?? 0;
    if (!previous || !same(blueprintAt(draft, revision), blueprint)) {
      revision += 1;
      draft.put('revisions', { id: String(revision), blueprint, createdAt: world.clock.now() });
    }
    for (const secret of secrets) draft.put('secrets', secret);
    for (const id of hashes) draft.put('blob_uses', { id });
    retryFailures(draft);
    const { relations, counters } = model;
    const { location } = blueprint;
    const record = {
      id: name,
      location,
      origin: request.origin,
      revision,
      relations,
      counters,
      destroying: false,
      lastDeployFailed: false,
    };
    applyPlan(draft, world, record, plan);

    const addedMachines = plan.changes.flatMap((change) => (change.kind === 'add-machine' ? [change.machine] : []));
    for (const { id, instance } of request.takeOver ? draft.all('machines') : []) {
      if (!instance) draft.patch('machines', id, { takeOver: true });
    }
    const operation = openOperation(draft, deployment, {
      kind: 'deploy',
      summary: `deploy revision ${revision}`,
      scope: 'all',
      addedMachines,
    });
    const stopped = draft
      .all('units')
      .filter((unit) => unit.stopped && !unit.removing)
      .map(({ id }) => id);
    const reminders =
      stopped.length > 0 ? [`stopped units stay stopped until "billet start": ${stopped.join(', ')}`] : [];
    return { operation, changes: plan.changes, warnings: [...plan.warnings, ...reminders] };
  });
}

/** Refuses a file that only happens to have the deployment's name, and another location. */
function checkIdentity(view: View, request: DeployRequest): void {
  const { name, location } = request.blueprint;
  const record = recordOf(view) && changeable(view, name);
  if (record && request.namedByFile && record.origin !== request.origin) {
    const advice = `say --name ${name} to change that deployment, or another --name to make a new one`;
    throw new BilletError(
      'conflict',
      `the deployment "${name}" came from ${record.origin}, not from this file; ${advice}`,
    );
  }
  if (record) checkMove(view, name, record.location, location);
}

function supplyAt(deployment: Deployment, { blueprint, mapMachines, prune, takeOver }: DeployRequest): Promise<Supply> {
  const trial = (supply: Supply): Plan =>
    makePlan(blueprint, modelOf(deployment.ledger), { ...supply, mapMachines, prune });
  return supplyFor(deployment, blueprint.location, { takeOver, trial });
}

function prepare(view: View, world: World, request: DeployRequest, supply: Supply): Prepared {
  const secrets = Object.entries(request.blueprint.secrets).map(([id, { generate }]) =>
    settleSecret(view, world, id, own(request.secrets, id), generate),
  );
  const blueprint = withSecretVersions(request.blueprint, secrets);
  const model = modelOf(view);
  return {
    blueprint,
    secrets,
    model,
    plan: makePlan(blueprint, model, { ...supply, mapMachines: request.mapMachines, prune: request.prune }),
  };
}

function settleSecret(
  view: View,
  { vault, random }: World,
  id: string,
  given: string | undefined,
  generate: boolean,
): SecretRecord {
  const kept = view.get('secrets', id);
  if (kept && (given === undefined || given === vault.open(kept.sealed))) return kept;
  const value = given ?? (generate ? random(GENERATED_SECRET_BYTES) : undefined);
  if (value === undefined)
    throw new BilletError('invalid', `the input "${id}" has no value; give one with --input ${id}=@FILE`);
  return { id, version: (kept?.version ?? 0) + 1, sealed: vault.seal(value) };
}

/** A new value then shows as a change of each application that uses it, with the value itself nowhere in sight. */
function withSecretVersions(blueprint: Blueprint, secrets: SecretRecord[]): Blueprint {
  const versions = new Map(secrets.map(({ id, version }) => [id, version]));
  const applications = mapValues(blueprint.applications, (application) => {
    const { definition } = application;
    if (definition.kind !== 'native') return application;
    return {
      ...application,
      definition: { ...definition, secrets: mapValues(definition.secrets, (_, id) => versions.get(id) ?? 0) },
    };
  });
  return { ...blueprint, applications };
}

function refuseCharms({ applications }: Blueprint): void {
  const problems = Object.entries(applications).flatMap(([name, { definition }]) =>
    definition.kind === 'charm' && definition.charm !== 'ubuntu'
      ? [{ message: `cannot deploy "${name}": billet can plan the charm ${definition.charm}, but runs only "ubuntu"` }]
      : [],
  );
  if (problems.length > 0) throw new BilletError('invalid', problems);
}

function retryFailures(draft: Draft): void {
  for (const { id, trouble } of draft.all('machines'))
    if (trouble?.refused) draft.patch('machines', id, { trouble: undefined });
  for (const { id, trouble, report, attempt } of draft.all('units')) {
    if (trouble || report?.state === 'failed') draft.patch('units', id, { attempt: attempt + 1, trouble: undefined });
  }
}
