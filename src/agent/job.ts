// Runs one job, from `billet run` or `billet exec`, on one unit, and masks secrets in its output.
import type { Job } from '../model/api/requests.ts';
import type { JobResult } from '../protocol/messages.ts';
import { describeEnd } from '../system/processes/run.ts';
import { redact } from './progress/redact.ts';
import type { JobOptions, Unit } from './unit.ts';

export async function runJob(unit: Unit, job: Job, { signal, onOutput }: JobOptions): Promise<JobResult> {
  const { mask } = unit.workspace;
  const streams = { stdout: mask.stream(), stderr: mask.stream() };
  const end = await unit.startJob(job, {
    signal: AbortSignal.any([signal, unit.leaving.signal]),
    onOutput: (text, stream) => onOutput?.(streams[stream].push(text), stream),
  });
  for (const stream of ['stdout', 'stderr'] as const) await onOutput?.(streams[stream].flush(), stream);
  if (end.results) await onOutput?.(end.results, 'stdout');
  const failure = end.failure ?? (end.code === 0 ? undefined : `it ${describeEnd(end)}`);
  return redact({ ok: failure === undefined, message: failure ?? 'done', output: end.output }, mask);
}
