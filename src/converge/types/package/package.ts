// The `package` type. It decides which packages must change, and changes neighbours in the order with one command.
import { BilletError } from '../../../model/errors.ts';
import { same } from '../../../model/value.ts';
import { commandFailure, requireRoot } from '../../os/commands.ts';
import { systemLock } from '../../os/locks.ts';
import { type AttributesOf, refuse } from '../../resource/attributes.ts';
import type { Evaluation } from '../../resource/evaluation.ts';
import type { BatchMember, ResourceType } from '../../resource/resource-type.ts';
import type { RunContext } from '../../resource/run-context.ts';
import * as apt from './apt.ts';

type Attributes = AttributesOf<'package'>;
type Member = BatchMember<Attributes>;

const ENSURE_WORDS = ['installed', 'present', 'latest', 'absent', 'purged'];

/** What a resource asks of its package. */
interface Goal {
  /** Describes the change for the report. */
  message: string;
  isMet(state: apt.PackageState | undefined): boolean;
}

/** A package that must change. */
interface Job extends Goal {
  name: string;
  evaluation: Evaluation;
  before: apt.PackageState | undefined;
  /** Consecutive jobs with equal commands share one call. */
  command: apt.AptCommand;
  argument: string;
}

function nameOf({ declared }: Member): string {
  return declared.attributes.name ?? declared.title;
}

/** `candidate` is the newest version on offer, which only `latest` needs. */
function goalFor(ensure: string, before: apt.PackageState | undefined, candidate: string | undefined): Goal {
  if (ensure === 'purged') return { message: 'purge', isMet: (state) => !state };
  if (ensure === 'absent') return { message: 'remove', isMet: apt.isRemoved };
  let wanted: string | undefined;
  if (apt.isVersion(ensure)) wanted = ensure;
  else if (ensure === 'latest') wanted = candidate;
  const current = apt.installedVersion(before);
  return {
    message: current === undefined ? 'install' : `version ${current} -> ${wanted}`,
    isMet(state) {
      const version = apt.installedVersion(state);
      return version !== undefined && version === (wanted ?? version);
    },
  };
}

/** Reads the state of the members' packages, and returns a job for each package that must change. */
async function jobsFor(members: Member[], context: RunContext): Promise<Job[]> {
  const states = await apt.packageStates(context);
  const upgradable = members
    .filter(({ declared }) => declared.attributes.ensure === 'latest')
    .map(nameOf)
    .filter((name) => apt.installedVersion(states.get(name)) !== undefined);
  const candidates = await apt.candidateVersions(upgradable, context);

  const jobs: Job[] = [];
  for (const member of members) {
    const { declared, evaluation } = member;
    const name = nameOf(member);
    const before = states.get(name);
    evaluation.found = { ensure: apt.installedVersion(before) ?? before?.status ?? 'absent' };
    const goal = goalFor(declared.attributes.ensure ?? 'installed', before, candidates.get(name));
    if (!goal.isMet(before))
      jobs.push({ name, evaluation, before, ...goal, ...apt.commandFor(name, declared.attributes) });
  }
  return jobs;
}

/**
 * Runs jobs that share a command. The packages' state afterwards decides which jobs succeeded. A job that failed in a
 * batch is run again alone, so that one bad package does not fail the others.
 */
async function runBatch(jobs: Job[], context: RunContext): Promise<void> {
  const [first] = jobs;
  if (!first) return;
  for (const { evaluation } of jobs) {
    await evaluation.beginChange();
    // The command may fail halfway, so assume a change until the state has been read again.
    evaluation.altered = true;
  }
  const packages = jobs.map(({ argument }) => argument);
  const result = await apt.aptGet(first.command, packages, first.evaluation, context);

  const states = await apt.packageStates(context);
  for (const job of jobs) {
    const { name, evaluation, message, command } = job;
    const after = states.get(name);
    evaluation.altered = !same(after, job.before);
    if (job.isMet(after)) {
      await evaluation.changed(message === 'install' ? `install ${after?.version}` : message);
    } else if (jobs.length > 1) {
      await runBatch([job], context);
    } else if (result.code !== 0) {
      evaluation.fail(commandFailure(`cannot ${command.verb} ${name}: apt-get`, result));
    } else {
      const why = `apt-get succeeded, yet it is ${after ? `${after.status} at ${after.version}` : 'missing'}`;
      const hint = after ? '' : '; if it is a virtual package, name one that provides it';
      evaluation.fail(new BilletError('failed', `cannot ${command.verb} ${name}: ${why}${hint}`, result.output));
    }
  }
}

async function syncTogether(members: Member[], context: RunContext): Promise<void> {
  const toChange = new Set<Evaluation>();
  for (const { name, evaluation, message, command } of await jobsFor(members, context)) {
    try {
      if (evaluation.noop) {
        await evaluation.changed(message);
      } else {
        requireRoot(`${command.verb} ${name}`);
        toChange.add(evaluation);
      }
    } catch (error) {
      evaluation.fail(error);
    }
  }
  if (toChange.size === 0) return;

  await systemLock.run(async () => {
    // Read the state again, since another unit may have installed these packages while this run waited for the lock.
    context.clearCache();
    const changing = members.filter(({ evaluation }) => toChange.has(evaluation));
    const jobs = await jobsFor(changing, context);
    while (jobs.length > 0) {
      const end = jobs.findIndex(({ command }) => !same(command, jobs[0]?.command));
      await runBatch(jobs.splice(0, end < 0 ? jobs.length : end), context);
    }
  }, context.signal);
}

export const aptPackage: ResourceType<Attributes> = {
  prepare(declared, context) {
    const { name = declared.title, ensure = 'installed' } = declared.attributes;
    apt.checkPackage(name);
    if (!ENSURE_WORDS.includes(ensure) && !apt.isVersion(ensure)) {
      refuse(`ensure must be ${ENSURE_WORDS.join(', ')} or a version, not "${ensure}"`);
    }
    return { identity: name, sync: (evaluation) => syncTogether([{ declared, evaluation }], context) };
  },
  syncTogether,
};
