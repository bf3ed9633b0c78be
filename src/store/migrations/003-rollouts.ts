// Gives a rollout that is under way or paused its record, and says which value of each secret is kept.
import { own } from '../../model/value.ts';
import { deploymentsIn, type RecordDatabase, readRecords, writeRecord } from './records.ts';

type Versions = Record<string, number>;

interface Deployment {
  id: string;
  revision: number;
  goodRevisions: number[];
  destroying: boolean;
  paused?: { by: 'person' | 'failure'; message: string };
}

interface Revision {
  id: string;
  blueprint: { applications: Record<string, { definition: { secrets?: Versions } }> };
}

interface Application {
  id: string;
  revision: number;
  good?: number;
}

interface Operation {
  id: string;
  kind: string;
  state: string;
  startedAt: number;
  failure?: string;
  queued?: object;
}

export async function up(db: RecordDatabase): Promise<void> {
  for (const name of await deploymentsIn(db)) {
    const [deployment] = await readRecords<Deployment>(db, 'deployments', name);
    if (!deployment) continue;
    const revisions = await readRecords<Revision>(db, 'revisions', name);
    const applications = await readRecords<Application>(db, 'applications', name);
    const operations = (await readRecords<Operation>(db, 'operations', name)).filter(
      ({ state }) => state === 'running',
    );

    const latest: Versions = {};
    for (const secret of await readRecords<{ name: string; version: number }>(db, 'secrets', name))
      latest[secret.name] = Math.max(own(latest, secret.name) ?? 0, secret.version);
    // Format 002 kept the latest value even if it had failed, so the one that a revision uses comes first.
    const secretsAt = (number: number): Versions => {
      const written = revisions.find(({ id }) => Number(id) === number)?.blueprint.applications ?? {};
      return Object.assign({ ...latest }, ...Object.values(written).map(({ definition }) => definition.secrets));
    };

    for (const operation of operations) {
      const queued = operation.queued && { ...operation.queued, secrets: latest };
      // The outcome of a rollback is now added when it is known.
      const failure = operation.failure?.replace(/; rolled back to revision \d+$/, '');
      await writeRecord(db, 'operations', name, { ...operation, queued, failure } as Operation);
    }
    const upgraded = {
      ...deployment,
      paused: deployment.paused?.by === 'person' || undefined,
      secrets: secretsAt(deployment.revision),
      rollout: deployment.destroying ? undefined : rolloutOf(deployment, applications, operations, secretsAt),
    };
    await writeRecord(db, 'deployments', name, upgraded);
  }
}

function rolloutOf(
  { revision, goodRevisions, paused }: Deployment,
  all: Application[],
  operations: Operation[],
  secretsAt: (revision: number) => Versions,
): object | undefined {
  const changed = all.filter(({ good, revision }) => good !== undefined && good !== revision);
  const added = all.filter((one) => one.good === undefined && one.revision === revision);
  const before = goodRevisions.at(-1) ?? Math.max(0, ...changed.map(({ good = 0 }) => good));
  const rollout = {
    from: { revision: before, secrets: secretsAt(before) },
    applications: Object.fromEntries([...changed, ...added].map(({ id, good }) => [id, { from: good }])),
    failingBefore: [],
  };
  if (paused?.by === 'failure') return { ...rollout, state: 'failed', message: paused.message };

  const following = operations.filter(({ kind, queued }) => ['deploy', 'rollback', 'resume'].includes(kind) && !queued);
  const operation = following.sort((a, b) => a.startedAt - b.startedAt).at(-1);
  if (operation && !operation.failure) return { ...rollout, state: 'running', operation: operation.id };
  if (changed.length === 0) return operation && { ...rollout, state: 'rolling-back', operation: operation.id };
  // Its deploy has ended, and format 002 would have let the rollout go on at any time.
  const advice = 'deploy again, or "billet resume" or "billet rollback"';
  return { ...rollout, state: 'failed', message: `revision ${revision} was not rolled out whole; ${advice}` };
}
