// `deploy`: from a blueprint to wanted state, in one transaction.

import { charmWarnings, checkCharms } from '../../drivers/charm/control/checks.ts';
import type {
  ConfirmationRequired,
  DeployOptions,
  DeployRequest,
  Settings,
  Started,
} from '../../model/api/requests.ts';
import type { Blueprint } from '../../model/blueprint/blueprint.ts';
import { hashesIn } from '../../model/blueprint/source.ts';
import { BilletError } from '../../model/errors.ts';
import type { Plan } from '../../model/plan/plan.ts';
import { mapValues, same } from '../../model/value.ts';
import { plan as makePlan } from '../../planner/plan.ts';
import type { DeploymentRecord, SecretRecord } from '../../store/records.ts';
import { Transaction, type View } from '../../store/state/transaction.ts';
import type { Deployment } from '../deployment.ts';
import type { World } from '../env.ts';
import { checkMove, type Supply, supplyFor } from '../location/available-hosts.ts';
import { releaseGone, withoutGone } from '../provisioning/instance-status.ts';
import { abandonDropped } from '../provisioning/tombstones.ts';
import { endOperation, openOperation } from '../transitions/operation.ts';
import { applyPlan, questionFor, unlessAsking } from '../transitions/plan.ts';
import { dropOldRevisions } from '../transitions/revisions.ts';
import { endProtection, refuseTakeOver, startProtection, unprotectedBy } from '../views/protection.ts';
import { blueprintAt, changeable, existing, modelOf, recordOf } from '../views/records.ts';
import { secretNames, settleSecrets } from '../views/secrets.ts';

export function settingsOf(view: View, name: string): Settings {
  const { location, revision } = existing(view, name);
  // A deploy that waits for `resume` has had its say too.
  const waiting = view.find('operations', ({ queued }) => queued)?.queued?.revision;
  return { location, inputs: blueprintAt(view, waiting ?? revision).inputs, secrets: secretNames(view) };
}

export async function deploy(deployment: Deployment, request: DeployRequest): Promise<Started | ConfirmationRequired> {
  const { ledger, world } = deployment;
  checkCharms(ledger, request.blueprint);
  checkIdentity(ledger, world, request);
  const supply = await supplyForDeploy(deployment, request.blueprint, request);
  const missing = await world.store.blobs.missing(hashesIn(request.blueprint.applications), world.clock.now());
  if (missing.length > 0)
    throw new BilletError('invalid', `cannot deploy: ${missing.length} of the blueprint's files were not uploaded`);

  // Planned inside the update, so that two commands at once each see what the other did.
  return ledger.update((draft) => {
    checkIdentity(draft, world, request);
    const planned = planDeploy(draft, deployment, request, supply);
    return unlessAsking(draft, questionFor(planned.plan.changes, request), (inner) =>
      recordDeploy(inner, deployment, request, planned),
    );
  });
}

interface PlannedDeploy {
  /** With the versions of its secrets. */
  blueprint: Blueprint;
  secrets: SecretRecord[];
  supply: Supply;
  plan: Plan;
  unprotects: string[];
}

export function planDeploy(view: View, { world }: Deployment, request: DeployRequest, supply: Supply): PlannedDeploy {
  const { blueprint, secrets } = settleSecrets(view, world, request.blueprint, request.secrets);
  const plan = planFor(view, blueprint, request, supply);
  const unprotects = unprotectedBy(view, blueprint);
  for (const name of unprotects) {
    plan.warnings.push(`this ends the protection of ${name}, since the blueprint does not say "protect: true" for it`);
  }
  plan.warnings.push(...charmWarnings(blueprint, world.locationTypes.typeOf(blueprint.location)));
  return { blueprint, secrets, supply, plan, unprotects };
}

export function recordDeploy(
  draft: Transaction,
  deployment: Deployment,
  request: DeployRequest,
  planned: PlannedDeploy,
): Started {
  const { blueprint: _written, secrets: _given, origin, namedByFile: _named, ...options } = request;
  const { blueprint, secrets, supply, plan, unprotects } = planned;
  const abandoned = abandonDropped(deployment, draft, blueprint.location);
  for (const secret of secrets) draft.put('secrets', secret);
  for (const id of hashesIn(blueprint.applications)) draft.put('blob_uses', { id });
  const record = recordOf(draft) ?? freshRecord(draft, blueprint);
  const { locationTypes } = deployment.world;
  const held = locationTypes.credentialsFor(blueprint.location, deployment.credentials);
  const borrows = locationTypes.hasCloudCredentials(blueprint.location, held) || undefined;
  draft.put('deployments', { ...record, origin, borrows });
  const revision = revisionFor(draft, deployment, blueprint, existing(draft, blueprint.name).revision);
  const summary = `deploy revision ${revision}`;
  const started = submit(draft, deployment, { kind: 'deploy', summary, revision, plan, supply, options, unprotects });
  return { ...started, warnings: [...started.warnings, ...abandoned] };
}

function freshRecord(view: View, { name, location }: Blueprint): Omit<DeploymentRecord, 'origin'> {
  const { relations, counters } = modelOf(view);
  return {
    id: name,
    location,
    revision: 0,
    lastRevision: 0,
    goodRevisions: [],
    relations,
    counters,
    destroying: false,
    lastDeployFailed: false,
    healedAt: [],
  };
}

/** Refuses a file that only happens to have the deployment's name, and another location. */
export function checkIdentity(
  view: View,
  world: World,
  { blueprint: { name, location }, namedByFile, origin }: DeployRequest,
): void {
  const record = recordOf(view) && changeable(view, name);
  if (record && namedByFile && record.origin !== origin) {
    const advice = `say --name ${name} to change that deployment, or another --name to make a new one`;
    throw new BilletError(
      'conflict',
      `the deployment "${name}" came from ${record.origin}, not from this file; ${advice}`,
    );
  }
  if (record) checkMove(world.locationTypes, view, name, record.location, location);
}

export function supplyForDeploy(deployment: Deployment, blueprint: Blueprint, options: DeployOptions): Promise<Supply> {
  const trial = (supply: Supply): Plan => planFor(deployment.ledger, blueprint, options, supply);
  return supplyFor(deployment, blueprint.location, { takeOver: options.takeOver, trial });
}

export function planFor(view: View, blueprint: Blueprint, { mapMachines, prune }: DeployOptions, supply: Supply): Plan {
  return makePlan(withScaledCounts(view, blueprint), withoutGone(view, modelOf(view)), {
    ...supply,
    mapMachines,
    prune,
  });
}

/** A redeploy does not undo what scaling has chosen. */
function withScaledCounts(view: View, blueprint: Blueprint): Blueprint {
  const placements = Object.values(blueprint.applications).flatMap(({ to }) => (to === 'all' ? [] : to));
  const applications = mapValues(blueprint.applications, (application, name) => {
    const { scale, to } = application;
    const chosen = view.get('applications', name)?.scaledTo;
    if (!scale || chosen === undefined || to === 'all') return application;
    const named = placements.flatMap((place) =>
      place.kind === 'slot' && place.application === name ? [place.slot + 1] : [],
    );
    const units = Math.max(Math.min(chosen, scale.max), scale.min, ...named);
    return { ...application, units, to: to.slice(0, units) };
  });
  return { ...blueprint, applications };
}

/** `candidate`, if that revision is this very blueprint; else a new one. */
export function revisionFor(
  draft: Transaction,
  { world, name }: Deployment,
  blueprint: Blueprint,
  candidate: number,
): number {
  // Units that are ahead of a restored store move only to a revision that is later than theirs.
  const reusable =
    same(draft.get('revisions', String(candidate))?.blueprint, blueprint) &&
    !draft.all('units').some(({ ahead }) => ahead);
  if (reusable) return candidate;
  const lastRevision = existing(draft, name).lastRevision + 1;
  draft.put('revisions', { id: String(lastRevision), blueprint, createdAt: world.clock.now() });
  draft.patch('deployments', name, { lastRevision });
  dropOldRevisions(draft, existing(draft, name));
  return lastRevision;
}

interface Enactment {
  revision: number;
  plan: Plan;
  supply: Supply;
  options: DeployOptions;
  /** The applications whose protection it ends. A rollback has none. */
  unprotects?: string[];
}

interface Submission extends Enactment {
  kind: 'deploy' | 'rollback';
  summary: string;
}

/** Opens the operation, which takes over from an earlier one. It is carried out now, or at `resume`. */
export function submit(draft: Transaction, deployment: Deployment, submission: Submission): Started {
  const { kind, summary, revision, plan, options, unprotects } = submission;
  startProtection(draft, blueprintAt(draft, revision));
  const record = existing(draft, deployment.name);
  const waits = record.paused?.by === 'person';
  for (const earlier of draft.all('operations')) {
    const outdone =
      earlier.queued ||
      (!waits && revision !== record.revision && ['deploy', 'rollback', 'resume'].includes(earlier.kind));
    if (outdone) endOperation(draft, earlier.id, 'cancelled', `"${summary}" took over`, deployment.world.clock.now());
  }
  const operation = openOperation(draft, deployment, { kind, summary, scope: 'all', by: options.by });
  // One that waits is only tried, so that it is refused now and not at `resume`.
  enact(waits ? new Transaction(draft) : draft, deployment, operation, submission);
  if (waits) draft.patch('operations', operation, { queued: { revision, options, unprotects } });

  const stopped = draft.all('units').flatMap((unit) => (unit.stopped && !unit.removing ? [unit.id] : []));
  const warnings = [
    ...plan.warnings,
    ...(stopped.length > 0 ? [`stopped units stay stopped until "billet start": ${stopped.join(', ')}`] : []),
    ...(waits ? [`${deployment.name} is paused, so this waits for "billet resume"`] : []),
  ];
  return { operation, changes: plan.changes, warnings };
}

export function enact(
  draft: Transaction,
  { world, name }: Deployment,
  operation: string,
  { revision, plan, supply, options, unprotects = [] }: Enactment,
): void {
  const blueprint = blueprintAt(draft, revision);
  const { location } = blueprint;
  if (options.takeOver && !options.deleteData) refuseTakeOver(blueprint, plan, supply.hosts?.() ?? {});
  retryFailures(draft);
  releaseGone(draft, options.deleteData);
  const record = { ...existing(draft, name), location, revision, paused: undefined, lastDeployFailed: false };
  applyPlan(draft, world, record, plan, options);
  startProtection(draft, blueprint);
  endProtection(draft, unprotects);
  if (draft.get('operations', operation)?.kind === 'rollback') {
    // Going back needs no migration, and waits for no other application.
    for (const application of draft.all('applications'))
      draft.put('applications', { ...application, cleared: application.revision, migrated: undefined });
  }
  for (const { id, instance } of options.takeOver ? draft.all('machines') : [])
    if (!instance) draft.patch('machines', id, { takeOver: true });
  const addedMachines = plan.changes.flatMap((change) => (change.kind === 'add-machine' ? [change.machine] : []));
  draft.patch('operations', operation, { addedMachines, queued: undefined });
}

export function retryFailures(draft: Transaction): void {
  for (const { id, trouble } of draft.all('machines'))
    if (trouble?.refused) draft.patch('machines', id, { trouble: undefined });
  for (const { id, trouble, report, attempt } of draft.all('units')) {
    if (trouble || report?.state === 'failed') draft.patch('units', id, { attempt: attempt + 1, trouble: undefined });
  }
}
