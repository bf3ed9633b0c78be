// Translates the launch, check and stop commands into a service.
import type { Tree } from '../native-tree.ts';
import { flagIn, nativeTime, textIn, timeIn } from '../values/config.ts';
import { failureDelay, restartOf } from './policies.ts';
import { PID_FILE, type Software } from './software.ts';

const CHECK_INTERVAL_MS = 5000;
const PID_IS_ALIVE = 'kill -0 "$(cat "$PID_FILE")"';

/** The keys `service` and `hooks`, unless there is nothing to launch, check or stop. */
export function serviceOf(software: Software): Record<string, Tree> | undefined {
  const { entity, view } = software;
  if (entity.kind !== 'process' || software.read('skip.start', flagIn)) return undefined;
  const start = software.has('launch.command')
    ? software.command('launch.command', 'run')
    : `${software.enter('run')}./start.sh`;
  const check = software.command('checkRunning.command', 'run');
  const stop = software.command('stop.command', 'run');
  const byPid = !software.has('checkRunning.command');
  if (!start && !check && !stop && !byPid) return undefined;
  software.hasScripts = true;

  const runDir = byPid ? software.read('run.dir', textIn) : undefined;
  const every = software.read('softwareProcess.serviceProcessIsRunningPollPeriod', timeIn);
  const delay = failureDelay(view, entity);
  const defaultCheck = byPid ? PID_IS_ALIVE : 'true';
  const hasPorts = Boolean(view.translation.ports.get(entity)?.length);
  return {
    service: {
      start: start ?? 'true',
      detaches: true,
      locator: byPid ? { pidfile: runDir ? `${runDir}/${PID_FILE}` : PID_FILE } : 'none',
      ready: {
        // Without a probe, billet would connect to the first port, which may be another entity's, or good for one
        // connection only.
        command: check ?? (hasPorts ? defaultCheck : undefined),
        timeout: nativeTime(software.read('start.timeout', timeIn)),
      },
      alive: check && {
        command: check,
        every: nativeTime(every),
        failures: delay === undefined ? undefined : Math.ceil(delay / (every || CHECK_INTERVAL_MS)) + 1,
      },
      stop,
      'stop-timeout': stop ? '1m' : '16s',
      restart: restartOf(view, entity),
    },
    hooks: {
      'pre-start': software.command('pre.launch.command', 'home'),
      'post-start': software.command('post.launch.command', 'home'),
    },
  };
}
