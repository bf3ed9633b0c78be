import type { Command } from '../../../model/blueprint/workload.ts';
import { BilletError } from '../../../model/errors.ts';
import { accountsNamed, lookUp } from '../../os/accounts.ts';
import { commandFailure, findProgram, TOOL_ENV } from '../../os/commands.ts';
import { sharedFileLock } from '../../os/locks.ts';
import { type AttributesOf, refuse } from '../../resource/attributes.ts';
import type { Visit } from '../../resource/evaluation.ts';
import type { ResourceType } from '../../resource/resource-type.ts';
import type { Host } from '../../resource/run-context.ts';
import { checkOneLine, type Edited } from './edit.ts';

type Attributes = AttributesOf<'cron'>;

/** Each field's least and greatest number, and the names that count up from the least. */
const FIELDS = [
  ['minute', 0, 59, ''],
  ['hour', 0, 23, ''],
  ['monthday', 1, 31, ''],
  ['month', 1, 12, 'jan feb mar apr may jun jul aug sep oct nov dec'],
  ['weekday', 0, 7, 'sun mon tue wed thu fri sat'],
] as const;
const JOB = /^\s*(@\w+|[\d*]\S*(?:\s+\S+){4})\s+(.*?)\s*$/;
const VARIABLE = /^\s*\w+\s*=/;
/** Puppet's own mark, so that billet takes over the jobs that Puppet made. */
const MARK = '# Puppet Name: ';

function readField([field, least, most, names]: (typeof FIELDS)[number], written: string): string {
  if (written === 'absent') return '*';
  const text = written.replace(/[a-z]{3,}/gi, (word) => {
    const index = names.split(' ').indexOf(word.slice(0, 3).toLowerCase());
    return index < 0 ? word : String(least + index);
  });
  const numbers = text.replace(/\/\d+/g, '').match(/\d+/g) ?? [];
  const fits = text.split(',').every((part) => /^(\*|\d+(-\d+)?)(\/[1-9]\d*)?$/.test(part));
  if (fits && numbers.every((number) => Number(number) >= least && Number(number) <= most)) return text;
  return refuse(`${field} takes numbers from ${least} to ${most}, ranges and steps, not "${written}"`);
}

/** cron gives a line to a shell, after turning each bare % into a line break. */
function lineOf(command: Command): string {
  if (typeof command === 'string') return command.trim();
  return command.map((word) => `'${word.replaceAll("'", "'\\''").replaceAll('%', "'\\%'")}'`).join(' ');
}

function changeOf(name: string, attributes: Attributes): (lines: string[]) => Edited | undefined {
  const { ensure, special } = attributes;
  const command = attributes.command && lineOf(attributes.command);
  const environment = attributes.environment?.filter((line) => line !== 'absent');
  checkOneLine({ name, command, environment });
  if (environment?.some((line) => !VARIABLE.test(line))) refuse('environment takes NAME=VALUE');
  const fields = FIELDS.map((field) => attributes[field[0]]?.map((each) => readField(field, each)).join(','));
  const isSpecial = special !== undefined && special !== 'absent';
  if (isSpecial && fields.some((field) => field && field !== '*')) refuse('it takes special or a time, not both');

  /** What the resource leaves unsaid stays as it is. */
  const jobAfter = (old: string): string => {
    const [, schedule = '', oldCommand] = JOB.exec(old) ?? [];
    const wasSpecial = schedule.startsWith('@');
    const oldFields = wasSpecial ? [] : schedule.split(/\s+/);
    const time = fields.map((field, index) => field || oldFields[index] || '*').join(' ');
    const keepsSpecial = wasSpecial && !special && !fields.some(Boolean);
    return `${isSpecial ? `@${special}` : keepsSpecial ? schedule : time} ${command ?? oldCommand}`;
  };
  const plain = (line: string): string =>
    line.replace(JOB, (_all, time, rest) => `${time.replace(/\s+/g, ' ')} ${rest}`);

  return (lines) => {
    const start = lines.indexOf(MARK + name);
    if (start < 0) {
      if (ensure === 'absent') return undefined;
      if (!command) throw new BilletError('invalid', 'cannot add the job: it has no command; give it one');
      const entry = [MARK + name, ...(environment ?? []), jobAfter('')];
      // The same job, written by hand, would otherwise run twice.
      const above = (index: number): string => lines.slice(0, index).findLast((line) => !VARIABLE.test(line)) ?? '';
      const same = lines.findIndex((line, index) => plain(line) === jobAfter('') && !above(index).startsWith(MARK));
      return { lines: same < 0 ? [...lines, ...entry] : lines.toSpliced(same, 1, ...entry), summary: 'add' };
    }
    let end = start + 1;
    while (VARIABLE.test(lines[end] ?? '')) end++;
    const variables = lines.slice(start + 1, end);
    const job = JOB.test(lines[end] ?? '') ? plain(lines[end++] as string) : '';
    if (ensure === 'absent') return { lines: lines.toSpliced(start, end - start), summary: 'remove' };
    if (!job && !command) throw new BilletError('invalid', 'cannot add the job: it has no command; give it one');
    const entry = [...(environment ?? variables), jobAfter(job)];
    if (entry.join('\n') === [...variables, job].join('\n')) return undefined;
    return { lines: lines.toSpliced(start + 1, end - start - 1, ...entry), summary: 'update' };
  };
}

async function readTable(visit: Visit, whose: string[]): Promise<string[]> {
  const result = await visit.run(['crontab', ...whose, '-l'], { env: TOOL_ENV, quiet: true });
  if (result.code !== 0 && !result.output.some((line) => /no crontab for|No such file/.test(line)))
    throw commandFailure('crontab -l', result);
  if (result.stdout.includes('\ufffd'))
    throw new BilletError('failed', 'cannot edit the crontab: it is not UTF-8; mend it with crontab -e');
  return result.stdout === '' ? [] : result.stdout.replace(/\n$/, '').split('\n');
}

async function whyNoTable(host: Host, user: string | undefined): Promise<string | undefined> {
  if (!findProgram('crontab')) return 'there is no crontab program; install the package cron';
  if (user && !(await lookUp(host, 'passwd', user)))
    return `there is no user "${user}"; declare it, or correct the name`;
  return undefined;
}

/** One job in a user's crontab. */
export const cron: ResourceType<Attributes> = {
  prepare({ title, attributes }, host) {
    const { name = title, target, user = target, ensure } = attributes;
    if (target !== undefined && target !== user) refuse('target must be the same as user');
    const change = changeOf(name, attributes);
    const whose = user === undefined ? [] : ['-u', user];
    return {
      identity: name,
      follows: () => [...accountsNamed(user, undefined), { type: 'package', title: 'cron' }],
      async sync(visit) {
        const obstacle = await whyNoTable(host, user);
        if (obstacle && ensure === 'absent') return;
        if (obstacle && visit.noop) return visit.changed('add');
        if (obstacle) throw new BilletError('not-found', `cannot add the job: ${obstacle}`);
        await sharedFileLock.run(async () => {
          const edited = change(await readTable(visit, whose));
          if (!edited) return;
          await visit.change(edited.summary, async () => {
            const env = { ...TOOL_ENV, TABLE: edited.lines.map((line) => `${line}\n`).join('') };
            const install = ['sh', '-c', 'printf %s "$TABLE" | crontab "$@" -', 'sh', ...whose];
            const result = await visit.run(install, { env, signal: undefined });
            if (result.code !== 0) throw commandFailure('crontab', result);
          });
        }, host.signal);
      },
    };
  },
};
