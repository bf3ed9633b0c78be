// `history` and `rollback`. A revision holds its blueprint, inputs and files, so neither needs the original files.

import { checkCharms } from '../../drivers/charm/control/checks.ts';
import type { ConfirmationRequired, RevisionSummary, RollbackRequest, Started } from '../../model/api/requests.ts';
import { BilletError } from '../../model/errors.ts';
import { own, same } from '../../model/value.ts';
import type { DeploymentRecord } from '../../store/records.ts';
import type { View } from '../../store/state/transaction.ts';
import type { Deployment } from '../deployment.ts';
import { questionFor, unlessAsking } from '../transitions/plan.ts';
import { blueprintAt, byId, changeable, existing } from '../views/records.ts';
import { settleSecrets } from '../views/secrets.ts';
import { planFor, revisionFor, submit, supplyForDeploy } from './deploy.ts';

export function historyOf(view: View, name: string): RevisionSummary[] {
  const record = existing(view, name);
  return view
    .all('revisions')
    .filter(({ standIn }) => !standIn)
    .sort(byId)
    .map(({ id, createdAt, blueprint: { applications } }, index, all) => {
      const earlier = all[index - 1]?.blueprint.applications ?? {};
      const names = [...new Set([...Object.keys(applications), ...Object.keys(earlier)])].sort();
      const revision = Number(id);
      const changed = names.filter((application) => !same(own(applications, application), own(earlier, application)));
      return {
        revision,
        createdAt,
        current: revision === record.revision,
        good: record.goodRevisions.includes(revision),
        changed,
      };
    });
}

export async function rollback(
  deployment: Deployment,
  { revision: asked, ...options }: RollbackRequest,
): Promise<Started | ConfirmationRequired> {
  const { ledger, world, name } = deployment;
  const record = changeable(ledger, name);
  const target = asked ?? lastGood(deployment, record);
  const stored = ledger.get('revisions', String(target));
  if (!stored || stored.standIn)
    throw new BilletError('not-found', `there is no revision ${target}; "billet history" lists them`);
  // Hosts may have joined its pool since, and have machines on them.
  const written = { ...stored.blueprint, location: record.location };
  checkCharms(ledger, written);
  const supply = await supplyForDeploy(deployment, written, options);
  return ledger.update((draft) => {
    changeable(draft, name);
    const { blueprint } = settleSecrets(draft, world, written, {});
    const plan = planFor(draft, blueprint, options, supply);
    return unlessAsking(draft, questionFor(plan.changes, options), (inner) => {
      // With today's secrets and location it may be a revision that there has not been before.
      const revision = revisionFor(inner, deployment, blueprint, target);
      const summary = `roll back to revision ${target}${revision === target ? '' : `, as revision ${revision}`}`;
      // One past every good revision is a step forward, which must not skip its migration.
      const kind = record.goodRevisions.some((good) => good >= target) ? 'rollback' : 'deploy';
      return submit(inner, deployment, { kind, summary, revision, plan, supply, options });
    });
  });
}

/** From a revision that is not good, the last that was. From a good one, the good one before it. */
function lastGood({ ledger, world }: Deployment, { revision, goodRevisions, location }: DeploymentRecord): number {
  const current = { ...blueprintAt(ledger, revision), location };
  // Secrets do not go back, so one that differs only in them would be no step at all.
  const differs = (good: number): boolean =>
    !same(settleSecrets(ledger, world, { ...blueprintAt(ledger, good), location }, {}).blueprint, current);
  const found =
    goodRevisions.at(-1) === revision
      ? goodRevisions
          .filter((good) => good < revision)
          .sort((a, b) => b - a)
          .find(differs)
      : goodRevisions.at(-1);
  if (found) return found;
  throw new BilletError(
    'conflict',
    `cannot roll back: no revision before ${revision} was rolled out whole and differs in more than secrets; name one from "billet history"`,
  );
}
