// `billet run` and `billet exec`, on one unit.
import { BilletError } from '../model/errors.ts';
import type { Job } from '../model/requests.ts';
import { own } from '../model/value.ts';
import type { JobResult } from '../protocol/messages.ts';
import { runInUnit } from '../supervise/commands.ts';
import { runAction } from '../supervise/routines.ts';
import { describeEnd, type RunOptions, type RunResult } from '../system/run.ts';
import { conceal } from './conceal.ts';
import type { Unit } from './unit.ts';

interface JobOptions {
  signal: AbortSignal;
  onOutput: RunOptions['onOutput'];
}

export async function runJob(unit: Unit, job: Job, { signal, onOutput }: JobOptions): Promise<JobResult> {
  const { mask } = unit.site;
  const streams = { stdout: mask.stream(), stderr: mask.stream() };
  const result = await start(unit, job, {
    signal: AbortSignal.any([signal, unit.leaving.signal]),
    onOutput: (text, stream) => onOutput?.(streams[stream].push(text), stream),
  });
  for (const stream of ['stdout', 'stderr'] as const) await onOutput?.(streams[stream].flush(), stream);
  const ok = result.code === 0;
  return conceal({ ok, message: ok ? 'done' : `it ${describeEnd(result)}`, output: result.output }, mask);
}

function start({ site, spec }: Unit, job: Job, options: JobOptions): Promise<RunResult> {
  if (!spec) throw new BilletError('conflict', 'it has not been installed yet');
  if (job.kind === 'exec') return runInUnit(job.command, site.context(spec), { ...options, timeout: job.timeout });

  const action = own(spec.workload?.actions ?? {}, job.action);
  if (!action) throw new BilletError('not-found', `it does not have the action "${job.action}" yet`);
  return runAction(job.action, action, job.params, site.context(spec), options);
}
