import { isIP } from 'node:net';
import type { Probe } from '../../model/blueprint/workload.ts';
import type { Value } from '../../model/value.ts';
import { httpRequest, readTextUpTo } from '../../system/http.ts';
import { describeEnd } from '../../system/processes/run.ts';
import { runInUnit } from '../commands.ts';
import { watchLog } from '../log/search.ts';
import { describeNetworkError, tryConnect } from '../processes/listeners.ts';
import { portNumber } from '../run/launch.ts';
import type { ServiceRun } from '../run/service-run.ts';

const MAX_BODY_LENGTH = 64 * 1024;

/** Runs a probe once. Returns the reason for failure, or undefined if the probe passed. */
type Check = (timeout: number, signal: AbortSignal) => Promise<string | undefined>;

/** Builds the check for a probe. `bookmark` is where a `log` probe begins to read. */
export function checkFor(probe: Probe, run: ServiceRun, bookmark: Value): Check {
  const { launch } = run;
  const host = isIP(launch.address) === 6 ? `[${launch.address}]` : launch.address;
  switch (probe.kind) {
    case 'port': {
      const port = portNumber(launch, probe.port);
      return async (timeout) => {
        const failure = await tryConnect(launch.address, port, timeout);
        return failure && `${host}:${port}: ${failure}`;
      };
    }
    case 'http': {
      const url = new URL(`http://${host}:${portNumber(launch, probe.port)}`);
      const path = probe.path.replace(/[^!-~]+/g, encodeURI);
      return async (timeout, signal) => {
        try {
          // No proxy and no shared connection: the probe must reach the service itself, as it is now.
          const response = await httpRequest(url, { path, headers: probe.headers, timeoutMs: timeout, signal });
          // The body may never end, so it is not awaited. It is read so that the server sees no broken connection.
          readTextUpTo(response, MAX_BODY_LENGTH).catch(() => undefined);
          const status = response.statusCode ?? 0;
          const passes = probe.status ? probe.status.includes(status) : status >= 200 && status < 400;
          return passes ? undefined : `GET ${url.origin}${path} answered ${status}`;
        } catch (error) {
          signal.throwIfAborted();
          return `GET ${url.origin}${path}: ${describeNetworkError(error as Error)}`;
        }
      };
    }
    case 'log': {
      const appeared = watchLog(probe, launch.dir, run.tools.log, bookmark);
      return async () =>
        appeared() ? undefined : `nothing new in ${probe.file ?? 'its output'} matches /${probe.pattern}/`;
    }
    case 'command':
      return async (timeout, signal) => {
        const result = await runInUnit(probe.command, run.context(), { timeout, signal });
        if (result.code === 0) return undefined;
        return [`the probe's command ${describeEnd(result)}`, ...result.output.slice(-1)].join(': ');
      };
  }
}
