import type { Command } from '../../../model/blueprint/workload.ts';
import { BilletError } from '../../../model/errors.ts';
import { isRoot } from '../../../system/processes/users.ts';
import { lookUp } from '../../os/accounts.ts';
import { commandFailure, findProgram, TOOL_ENV } from '../../os/commands.ts';
import { sharedFileLock } from '../../os/locks.ts';
import { type AttributesOf, refuse } from '../../resource/attributes.ts';
import { accountsNamed } from '../../resource/autorequire.ts';
import type { Evaluation } from '../../resource/evaluation.ts';
import type { ResourceType } from '../../resource/resource-type.ts';
import type { RunContext } from '../../resource/run-context.ts';
import { claimEntry, type Edited, type EntryFormat, planEntry } from '../../undo/lines.ts';
import { checkOneLine, type Edit } from './edit.ts';
import { undoEntry } from './undo-edit.ts';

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
/** The comment that Puppet puts above a job. billet uses the same, so that it takes over Puppet's jobs. */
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

/** Writes a command for a crontab. cron turns each unescaped % into a line break, and passes the rest to a shell. */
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

  /** The job's new line. Fields that the resource does not set keep their old values. */
  const jobAfter = (old: string): string => {
    const [, schedule = '', oldCommand] = JOB.exec(old) ?? [];
    const wasSpecial = schedule.startsWith('@');
    const oldFields = wasSpecial ? [] : schedule.split(/\s+/);
    const time = fields.map((field, index) => field || oldFields[index] || '*').join(' ');
    const keepsSpecial = wasSpecial && !special && !fields.some(Boolean);
    const job = command ?? oldCommand;
    if (isSpecial) return `@${special} ${job}`;
    return `${keepsSpecial ? schedule : time} ${job}`;
  };
  const plain = (line: string): string =>
    line.replace(JOB, (_all, time, rest) => `${time.replace(/\s+/g, ' ')} ${rest}`);

  return (lines) => {
    const start = lines.indexOf(MARK + name);
    if (start < 0) {
      if (ensure === 'absent') return undefined;
      if (!command) throw new BilletError('invalid', 'cannot add the job: it has no command; give it one');
      const entry = [MARK + name, ...(environment ?? []), jobAfter('')];
      // Adopt an identical job that was written by hand, which would otherwise run twice.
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

async function readTable(evaluation: Evaluation, whose: string[]): Promise<string[]> {
  const result = await evaluation.run(['crontab', ...whose, '-l'], { env: TOOL_ENV, quiet: true });
  if (result.code !== 0 && !result.output.some((line) => /no crontab for|No such file/.test(line)))
    throw commandFailure('crontab -l', result);
  if (result.stdout.includes('\ufffd'))
    throw new BilletError('failed', 'cannot edit the crontab: it is not UTF-8; fix it with crontab -e');
  return result.stdout === '' ? [] : result.stdout.replace(/\n$/, '').split('\n');
}

async function whyNoTable(context: RunContext, user: string | undefined): Promise<string | undefined> {
  if (!findProgram('crontab')) return 'there is no crontab program; install the package cron';
  if (user && !(await lookUp(context, 'passwd', user)))
    return `there is no user "${user}"; declare it, or correct the name`;
  return undefined;
}

/** The entry is the comment, the variables below it, and the job. Without the comment, it is the same job written by hand. */
const FORMAT: EntryFormat = {
  find(lines, { name, handWritten }) {
    const start = lines.indexOf(`${MARK}${name}`);
    if (start < 0) return handWritten !== undefined && lines.includes(handWritten) ? [lines.indexOf(handWritten)] : [];
    let end = start + 1;
    while (VARIABLE.test(lines[end] ?? '')) end++;
    if (JOB.test(lines[end] ?? '')) end++;
    return [...lines.keys()].slice(start, end);
  },
};

/** The job written by hand that an edit has put under billet's comment, if any. */
function adoptedJob(name: string, before: string[], after: string[] = []): string | undefined {
  if (before.includes(MARK + name)) return undefined;
  return before[after.indexOf(MARK + name)];
}

function editTable(
  user: string | undefined,
  plan: Edit['plan'],
  context: RunContext,
  evaluation: Evaluation,
): Promise<void> {
  const whose = user === undefined ? [] : ['-u', user];
  return sharedFileLock.run(async () => {
    const edited = plan(await readTable(evaluation, whose));
    if (!edited) return;
    const install = async (): Promise<void> => {
      const env = { ...TOOL_ENV, TABLE: edited.lines.map((line) => `${line}\n`).join('') };
      const command = ['sh', '-c', 'printf %s "$TABLE" | crontab "$@" -', 'sh', ...whose];
      const result = await evaluation.run(command, { env, signal: undefined });
      if (result.code !== 0) throw commandFailure('crontab', result);
    };
    await evaluation.change(edited.summary, () => edited.record(install));
  }, context.signal);
}

/** One job in a user's crontab. */
export const cron: ResourceType<Attributes> = {
  prepare({ title, attributes }, context) {
    const { name = title, target, user = target, ensure } = attributes;
    if (target !== undefined && target !== user) refuse('target must be the same as user');
    const change = changeOf(name, attributes);
    const claim = claimEntry(['cron', user ?? (isRoot() ? 'root' : ''), name], undefined, context);
    const plan: Edit['plan'] = (lines) => {
      const handWritten =
        context.inventory?.lines(claim.key)?.subject.handWritten ?? adoptedJob(name, lines, change(lines)?.lines);
      const subject = { name, user, handWritten };
      // A job under the comment was billet's or Puppet's, and must not run again once a resource has removed it.
      const isFinal = ensure === 'absent';
      return planEntry({ claim, format: FORMAT, subject, attributes, change, isFinal, isMarked: true }, lines, context);
    };
    return {
      identity: name,
      claim,
      autorequires: () => [...accountsNamed(user, undefined), { type: 'package', title: 'cron' }],
      async sync(evaluation) {
        const reason = await whyNoTable(context, user);
        if (reason && ensure === 'absent') return;
        if (reason && evaluation.noop) return evaluation.changed('add');
        if (reason) throw new BilletError('not-found', `cannot add the job: ${reason}`);
        await editTable(user, plan, context, evaluation);
      },
    };
  },
  async undo(dropped, undoing) {
    const { context, evaluation } = undoing;
    await undoEntry(dropped, FORMAT, undoing, async (plan, { subject: { user } }) => {
      if (!(await whyNoTable(context, user))) await editTable(user, plan, context, evaluation);
    });
  },
};
