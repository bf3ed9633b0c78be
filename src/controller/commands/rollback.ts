// `rollback`. A revision holds its blueprint, inputs and files, so going back needs none of the original files.
import type { ConfirmationRequired, RollbackRequest, Started } from '../../model/api/requests.ts';
import { BilletError } from '../../model/errors.ts';
import { same } from '../../model/value.ts';
import type { DeploymentRecord } from '../../store/records.ts';
import type { Context } from '../engine/context.ts';
import { revisionFor } from '../transitions/revisions.ts';
import { blueprintAt, changeableDeployment } from '../views/records.ts';
import { resolveSecrets } from '../views/secrets.ts';
import type { State } from '../views/state.ts';
import { checkKinds, updateWarnings } from './checks.ts';
import { confirmationFor, unlessUnconfirmed } from './confirmation.ts';
import { hostsForDeploy, planFor, submit } from './submit.ts';

export async function rollback(
  context: Context,
  { revision: asked, ...options }: RollbackRequest,
): Promise<Started | ConfirmationRequired> {
  const { state, env } = context;
  const deployment = changeableDeployment(state);
  const target = asked ?? defaultTarget(state, deployment);
  const stored = state.get('revisions', String(target));
  if (!stored || stored.standIn)
    throw new BilletError('not-found', `there is no revision ${target}; "billet history" lists them`);
  // The location does not go back, since hosts may have joined its pool and have machines on them.
  const written = { ...stored.blueprint, location: deployment.location };
  checkKinds(state, env, written);
  const hosts = await hostsForDeploy(context, written, options);
  return state.update((tx) => {
    changeableDeployment(tx);
    const { blueprint } = resolveSecrets(tx, env, written, {});
    const plan = planFor(tx, blueprint, options, hosts);
    plan.warnings.push(...updateWarnings(tx, env, blueprint, plan));
    return unlessUnconfirmed(tx, confirmationFor(plan.changes, options), (inner) => {
      // With today's secrets and location, the blueprint may be one that no revision has had.
      const revision = revisionFor(inner, env, blueprint, target);
      const summary = `roll back to revision ${target}${revision === target ? '' : `, as revision ${revision}`}`;
      // A revision past every good one is a step forward, which must not skip its migration.
      const kind = deployment.goodRevisions.some((good) => good >= target) ? 'rollback' : 'deploy';
      return submit(inner, env, { kind, summary, revision, plan, hosts, options });
    });
  });
}

/** From a revision that is not good, the last one that was. From a good revision, the good one before it. */
function defaultTarget(state: State, { revision, goodRevisions, location }: DeploymentRecord): number {
  let target = goodRevisions.at(-1);
  if (target === revision) {
    const current = { ...blueprintAt(state, revision), location };
    // Secrets do not go back, so a revision that differs only in them would be no step at all.
    const differs = (good: number): boolean =>
      !same(resolveSecrets(state, state.env, { ...blueprintAt(state, good), location }, {}).blueprint, current);
    const earlier = goodRevisions.filter((good) => good < revision);
    target = earlier.sort((a, b) => b - a).find(differs);
  }
  if (target) return target;
  throw new BilletError(
    'conflict',
    `cannot roll back: no revision before ${revision} was rolled out whole and differs in more than secrets; name one from "billet history"`,
  );
}
