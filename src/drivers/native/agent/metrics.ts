import type { Metric } from '../../../model/blueprint/workload.ts';
import { own } from '../../../model/value.ts';
import { type CommandContext, runInUnit } from '../../../supervise/commands.ts';
import { httpRequest, readTextUpTo } from '../../../system/http.ts';

const MIN_TIMEOUT_MS = 5000;
const MAX_BODY_LENGTH = 64 * 1024;
const NUMBER = /^[-+]?(\d+\.?\d*|\.\d+)(e[-+]?\d+)?$/i;

/** Reads a metric once, from its command or URL. Undefined if that gives anything but one number. */
export async function measure(
  metric: Metric,
  context: CommandContext,
  signal: AbortSignal,
): Promise<number | undefined> {
  const timeout = Math.max(metric.every, MIN_TIMEOUT_MS);
  let text = '';
  if (metric.kind === 'url') {
    // The URL is normally the unit's own service, so no proxy is used.
    const response = await httpRequest(new URL(metric.url), { timeoutMs: timeout, signal });
    const body = await readTextUpTo(response, MAX_BODY_LENGTH);
    const status = response.statusCode ?? 0;
    if (status >= 200 && status < 300) text = body.trim();
  } else {
    const { code, stdout } = await runInUnit(metric.command, context, { timeout, signal });
    if (code === 0) text = stdout.trim();
  }
  if (metric.json) text = String(metric.json.reduce((value, key) => own(Object(value), key), JSON.parse(text)));
  return NUMBER.test(text) && Number.isFinite(Number(text)) ? Number(text) : undefined;
}
