// The revision that `rollback` goes to when it is given none.
import type { RollbackRequest } from '../../../model/api/requests.ts';
import type { Blueprint } from '../../../model/blueprint/blueprint.ts';
import { BilletError } from '../../../model/errors.ts';
import { applicationOf } from '../../../model/names.ts';
import { mapValues, own, same } from '../../../model/value.ts';
import { isUpdate } from '../../../planner/plan.ts';
import type { DeploymentRecord } from '../../../store/records.ts';
import type { View } from '../../../store/state/transaction.ts';
import { blueprintAt, desiredRevision } from '../../views/records.ts';
import { isRollingOut } from '../../views/rollout.ts';
import type { DecisionEnv } from '../../views/state.ts';

/** What ran before the last change. A change that has not finished comes first, and then the good revisions. */
export function defaultRevision(
  view: View,
  env: DecisionEnv,
  deployment: DeploymentRecord,
  { application, withSecrets }: RollbackRequest,
): number {
  const { revision, goodRevisions } = deployment;
  const unfinished = beforeUnfinishedChange(view, deployment, application);
  if (unfinished) return unfinished;

  const compared = (at: number): Blueprint => {
    const blueprint = { ...blueprintAt(view, at), location: deployment.location };
    return withSecrets ? blueprint : withoutSecretVersions(env, blueprint);
  };
  const current = compared(revision);
  const differs = (good: number): boolean => {
    if (application === undefined) return !same(compared(good), current);
    const [was, is] = [own(compared(good).applications, application), own(current.applications, application)];
    return was !== undefined && is !== undefined && isUpdate(was, is);
  };
  const last = goodRevisions.at(-1);
  if (last !== undefined && last !== revision && (application === undefined || differs(last))) return last;
  for (const earlier of predecessors(view, revision, application)) {
    if (goodRevisions.includes(earlier) && differs(earlier)) return earlier;
  }
  const subject = application ? `in which ${application}` : 'that';
  const none = `there is no good revision before ${revision} ${subject} differs${withSecrets ? '' : ' in more than secrets'}`;
  throw new BilletError('conflict', `cannot roll back: ${none}; name one from "billet history"`);
}

function beforeUnfinishedChange(
  view: View,
  { revision, rollout }: DeploymentRecord,
  application: string | undefined,
): number | undefined {
  if (rollout?.from.revision && (application === undefined || isRollingOut(view, application))) {
    // A second `rollback` joins one that is under way, and does not undo it.
    if (view.get('operations', rollout.operation ?? '')?.kind === 'rollback') return revision;
    if (rollout.from.revision !== revision) return rollout.from.revision;
  }
  if (application !== undefined) return undefined;
  const isQueued = view.find('operations', ({ queued }) => queued && queued.revision !== revision);
  const isLeftAhead = view.find(
    'units',
    (unit) => !unit.removing && unit.revision > (desiredRevision(view, applicationOf(unit.id)) ?? unit.revision),
  );
  return isQueued || isLeftAhead ? revision : undefined;
}

/** The revisions that came before this one, the latest first. Those that a person rolled back from are left out. */
function* predecessors(view: View, revision: number, application: string | undefined): Generator<number> {
  let number = revision;
  while (number > 1) {
    const { previous = number - 1, rollback } = view.get('revisions', String(number)) ?? {};
    const tookItBack = application === undefined || (rollback?.application ?? application) === application;
    number = rollback && tookItBack ? rollback.to : previous;
    yield number;
  }
}

function withoutSecretVersions({ drivers }: DecisionEnv, blueprint: Blueprint): Blueprint {
  const applications = mapValues(blueprint.applications, (application) => {
    const { definition } = application;
    return { ...application, definition: drivers.of(definition).pinSecrets?.(definition, {}) ?? definition };
  });
  return { ...blueprint, applications };
}
