import { BilletError } from '../../../model/errors.ts';
import { isRecord, same, type Value } from '../../../model/value.ts';
import { commandFailure, findProgram, needRoot } from '../../os/commands.ts';
import { systemLock } from '../../os/locks.ts';
import { type AttributesOf, refuse } from '../../resource/attributes.ts';
import type { Visit } from '../../resource/evaluation.ts';
import type { Declared, ResourceType } from '../../resource/resource-type.ts';
import type { Host } from '../../resource/run-context.ts';
import { aptGet, candidateVersions, type PackageState, packageStates } from './apt.ts';

type Attributes = AttributesOf<'package'>;

const NAME = /^[a-z0-9][a-z0-9+.-]*[a-z0-9+](:[a-z0-9-]*[a-z0-9])?$/;
const VERSION = /^\d[\w.+:~-]*$/;
const WORDS = ['installed', 'present', 'latest', 'absent', 'purged'];

/** A package that is not as it should be. */
interface Job {
  name: string;
  visit: Visit;
  message: string;
  before: PackageState | undefined;
  isDone(state: PackageState | undefined): boolean;
  /** Jobs with equal options share a call of apt-get. */
  options: string[];
  argument: string;
}

/** `{ '-t' => 'backports' }` is Puppet's way to write `-t=backports`. */
function optionsFrom(value: Value | undefined): string[] {
  if (value === undefined || value === null) return [];
  if (Array.isArray(value)) return value.flatMap(optionsFrom);
  return isRecord(value) ? Object.entries(value).map(([key, item]) => `${key}=${item}`) : [String(value)];
}

function jobFor(
  { title, attributes }: Declared<Attributes>,
  visit: Visit,
  states: Map<string, PackageState>,
  candidates: Map<string, string>,
): Job {
  const { name = title, ensure = 'installed', configfiles, install_options } = attributes;
  const before = states.get(name);
  const job = { name, visit, before, argument: name };
  visit.found = { ensure: before?.status === 'installed' ? before.version : (before?.status ?? 'absent') };
  if (ensure === 'purged') return { ...job, message: 'purge', options: ['purge'], isDone: (state) => !state };
  if (ensure === 'absent') {
    const isDone: Job['isDone'] = (state) => !state || state.status === 'config-files';
    return { ...job, message: 'remove', options: ['remove'], isDone };
  }
  const pinned = VERSION.test(ensure);
  const version = pinned ? ensure : ensure === 'latest' ? candidates.get(name) : undefined;
  const conflicts = configfiles === 'replace' ? '--force-confnew' : '--force-confold';
  return {
    ...job,
    argument: pinned ? `${name}=${ensure}` : name,
    message: before?.status === 'installed' ? `version ${before.version} -> ${version}` : 'install',
    options: [
      ...['-o', `DPkg::Options::=${conflicts}`, ...optionsFrom(install_options)],
      ...(pinned ? ['--allow-downgrades', 'install'] : ['install']),
    ],
    isDone: (state) => state?.status === 'installed' && state.version === (version ?? state.version),
  };
}

/** dpkg's state afterwards decides who succeeded. What is left of a batch is tried singly, so that only the culprit fails. */
async function carryOut(jobs: Job[], host: Host): Promise<void> {
  const [first] = jobs;
  if (!first) return;
  for (const { visit } of jobs) {
    await visit.announce();
    // Until dpkg says otherwise.
    visit.altered = true;
  }
  const result = await aptGet([...first.options, ...jobs.map(({ argument }) => argument)], first.visit, host);
  const states = await packageStates(host);
  for (const job of jobs) {
    const { name, visit, message } = job;
    const after = states.get(name);
    visit.altered = !same(after, job.before);
    if (job.isDone(after)) await visit.changed(message === 'install' ? `install ${after?.version}` : message);
    else if (jobs.length > 1) await carryOut([job], host);
    else if (result.code !== 0) visit.fail(commandFailure(`cannot ${job.options.at(-1)} ${name}: apt-get`, result));
    else {
      const why = `apt-get succeeded, yet it is ${after ? `${after.status} at ${after.version}` : 'missing'}`;
      const hint = after ? '' : '; if it is a virtual package, name one that provides it';
      visit.fail(new BilletError('failed', `cannot ${job.options.at(-1)} ${name}: ${why}${hint}`, result.output));
    }
  }
}

async function jobsFor(members: { declared: Declared<Attributes>; visit: Visit }[], host: Host): Promise<Job[]> {
  const states = await packageStates(host);
  const latest = members
    .filter(({ declared }) => declared.attributes.ensure === 'latest')
    .map(({ declared }) => declared.attributes.name ?? declared.title)
    .filter((name) => states.get(name)?.status === 'installed');
  const candidates = await candidateVersions(latest, host);
  return members
    .map(({ declared, visit }) => jobFor(declared, visit, states, candidates))
    .filter((job) => !job.isDone(job.before));
}

async function syncTogether(members: { declared: Declared<Attributes>; visit: Visit }[], host: Host): Promise<void> {
  const due = new Set<Visit>();
  for (const { name, visit, message, options } of await jobsFor(members, host)) {
    try {
      if (visit.noop) await visit.changed(message);
      else {
        needRoot(`${options.at(-1)} ${name}`);
        due.add(visit);
      }
    } catch (error) {
      visit.fail(error);
    }
  }
  if (due.size === 0) return;
  await systemLock.run(async () => {
    // Another unit may have installed them while this one waited.
    host.forget();
    const jobs = await jobsFor(
      members.filter(({ visit }) => due.has(visit)),
      host,
    );
    while (jobs.length > 0) {
      const end = jobs.findIndex(({ options }) => !same(options, jobs[0]?.options));
      await carryOut(jobs.splice(0, end < 0 ? jobs.length : end), host);
    }
  }, host.signal);
}

export const aptPackage: ResourceType<Attributes> = {
  prepare(declared, host) {
    const { name = declared.title, ensure = 'installed' } = declared.attributes;
    if (!findProgram('apt-get')) refuse('this machine has no apt, and other package managers are not supported');
    if (!NAME.test(name)) refuse(`"${name}" is not the name of a Debian package`);
    if (!WORDS.includes(ensure) && !VERSION.test(ensure)) {
      refuse(`ensure must be ${WORDS.join(', ')} or a version, not "${ensure}"`);
    }
    return { identity: name, sync: (visit) => syncTogether([{ declared, visit }], host) };
  },
  syncTogether,
};
