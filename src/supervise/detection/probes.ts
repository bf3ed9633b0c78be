import { isIP } from 'node:net';
import type { Probe } from '../../model/blueprint/workload.ts';
import type { Value } from '../../model/value.ts';
import { describeEnd } from '../../system/processes/run.ts';
import { runInUnit } from '../commands.ts';
import { httpGet } from '../http-get.ts';
import { watchLog } from '../log/search.ts';
import { describeNetworkError, tryConnect } from '../processes/listeners.ts';
import { portNumber } from '../run/launch.ts';
import type { Run } from '../run/service-run.ts';

/** Asks once, and gives why the answer is no, or nothing for yes. */
type Check = (timeout: number, signal: AbortSignal) => Promise<string | undefined>;

/** `bookmark` is where a `log` probe begins to read. */
export function checkFor(probe: Probe, run: Run, bookmark: Value): Check {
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
          const { status } = await httpGet(url, { path, headers: probe.headers, timeout, signal });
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
