// `deploy`: from a blueprint to the desired state, in one transaction.
import type { ConfirmationRequired, DeployRequest, Started } from '../../model/api/requests.ts';
import type { Blueprint } from '../../model/blueprint/blueprint.ts';
import { hashesIn } from '../../model/blueprint/source.ts';
import { BilletError } from '../../model/errors.ts';
import { emptyModel } from '../../model/plan/plan.ts';
import type { AvailableHosts } from '../../planner/allocate.ts';
import type { DeploymentRecord } from '../../store/records.ts';
import type { Transaction, View } from '../../store/state/transaction.ts';
import type { Context } from '../engine/context.ts';
import { abandonDroppedHosts } from '../transitions/machine.ts';
import { revisionFor } from '../transitions/revisions.ts';
import { unprotectedBy } from '../views/protection.ts';
import { deploymentOf } from '../views/records.ts';
import { keptVersions, resolveSecrets, versionsOf } from '../views/secrets.ts';
import type { DecisionEnv } from '../views/state.ts';
import { checkIdentity, checkKinds, driverFindings, updateWarnings } from './checks.ts';
import { confirmationFor, unlessUnconfirmed } from './confirmation.ts';
import { hostsForDeploy, type Planned, planFor, requirePlan } from './planning.ts';
import { submit } from './submit.ts';

export async function deploy(context: Context, request: DeployRequest): Promise<Started | ConfirmationRequired> {
  const { state, env } = context;
  checkKinds(state, env, request.blueprint);
  checkIdentity(state, env, request);
  const hosts = await hostsForDeploy(context, request.blueprint, request);
  const missing = await env.store.blobs.missing(hashesIn(request.blueprint.applications), env.clock.now());
  if (missing.length > 0)
    throw new BilletError('invalid', `cannot deploy: ${missing.length} of the blueprint's files were not uploaded`);

  // The plan is made inside the transaction, so that of two commands at once, the second sees what the first did.
  return state.update((tx) => {
    checkIdentity(tx, env, request);
    const planned = planDeploy(tx, env, request, hosts);
    requirePlan(tx, planned, request);
    return unlessUnconfirmed(tx, confirmationFor(planned.plan.changes, request), (inner) =>
      recordDeploy(inner, context, request, planned),
    );
  });
}

interface PlannedDeploy extends Planned {
  unprotects: string[];
}

export function planDeploy(view: View, env: DecisionEnv, request: DeployRequest, hosts: AvailableHosts): PlannedDeploy {
  const { blueprint, secrets } = resolveSecrets(view, env, request.blueprint, request.secrets);
  const plan = planFor(view, blueprint, request, hosts);
  const unprotects = unprotectedBy(view, blueprint);
  for (const name of unprotects)
    plan.warnings.push(`this ends the protection of ${name}, since the blueprint does not say "protect: true" for it`);
  plan.warnings.push(...driverFindings(env, blueprint).warnings, ...updateWarnings(view, env, blueprint, plan));
  return { blueprint, secrets, hosts, plan, unprotects };
}

export function recordDeploy(
  tx: Transaction,
  { state, env, credentials }: Context,
  request: DeployRequest,
  { blueprint, secrets, hosts, plan, unprotects }: PlannedDeploy,
): Started {
  const { blueprint: _written, secrets: _given, origin, namedByFile: _named, ...options } = request;
  const { location } = blueprint;
  const versions = { ...keptVersions(tx), ...versionsOf(secrets) };
  const abandoned = abandonDroppedHosts(tx, env, location);
  for (const secret of secrets) tx.put('secrets', secret);
  for (const id of hashesIn(blueprint.applications)) tx.put('blob_uses', { id });

  const record = deploymentOf(tx) ?? newDeployment(blueprint);
  const forwarded = env.locationTypes.credentialsFor(location, credentials.get());
  const needsCredentials = env.locationTypes.hasCloudCredentials(location, forwarded) || undefined;
  tx.put('deployments', { ...record, origin, needsCredentials });

  const revision = revisionFor(tx, env, blueprint, record.revision);
  const heading = { kind: 'deploy', summary: `deploy revision ${revision}` } as const;
  const started = submit(state, tx, heading, { revision, options, secrets: versions, unprotects }, { plan, hosts });
  return { ...started, warnings: [...started.warnings, ...abandoned] };
}

function newDeployment({ name, location }: Blueprint): Omit<DeploymentRecord, 'origin'> {
  const { relations, counters } = emptyModel();
  return {
    id: name,
    location,
    revision: 0,
    lastRevision: 0,
    goodRevisions: [],
    secrets: {},
    relations,
    counters,
    destroying: false,
    lastDeployFailed: false,
    healedAt: [],
  };
}
