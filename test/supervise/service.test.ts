import { rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { run } from '../../src/system/processes/run.ts';
import { isRunning } from '../support/home.ts';
import { ask, foreignProcess, NEVER, processesIn, SERVE, serversIn, supervised } from './support.ts';

const HTTP = { kind: 'http', port: 'http', path: '/', headers: {} };
const NO_PORTS = { ports: [] };

async function crash({ service, deaths }, pid = service.status.pid) {
  const restarts = service.status.restarts + 1;
  process.kill(pid, 'SIGKILL');
  await expect.poll(() => service.status).toMatchObject({ state: 'ready', restarts });
  return deaths.at(-1);
}

describe('starting', () => {
  test('only a change that a process cannot be told restarts it', async () => {
    const { start, service, env } = supervised();
    expect(await start({ start: SERVE })).toBe(true);
    const { pid } = service.status;
    expect(await start({ start: SERVE })).toBe(false);
    expect(await start({ start: SERVE, stopTimeout: 5, locator: { kind: 'match', pattern: 'server' } })).toBe(false);
    expect(service.status.pid).toBe(pid);
    expect(await start({ start: SERVE }, { env: { ...env, MORE: '1' } })).toBe(true);
    expect(isRunning(pid)).toBe(false);
    expect(service.status.restarts).toBe(0);
  });

  test('a failed start says why, with its output, and is tried again unasked', async () => {
    const { start, service, dir } = supervised();
    const failing = start({ start: `[ -e mended ] || { echo no licence >&2; exit 3; }; ${SERVE}` });
    await expect(failing).rejects.toMatchObject({
      message: 'cannot start the service: the start command exited with status 3',
      output: ['no licence'],
    });
    expect(service.status).toMatchObject({ state: 'failed', output: ['no licence'] });
    writeFileSync(join(dir, 'mended'), '');
    await expect.poll(() => service.status).toMatchObject({ state: 'ready', restarts: 0 });
  });

  test.each([
    [{ start: ['no-such-program'] }, /exited with status 127/],
    [{ start: 'true', cwd: 'nowhere' }, /nowhere does not exist/],
    [{ start: 'true' }, /left no process running/],
    [{ start: 'echo $$ >pid', locator: { kind: 'pidfile', path: 'pid' } }, /left no process running/],
  ])('%j fails', async (service, message) => {
    await expect(supervised().start(service, NO_PORTS)).rejects.toThrow(message);
  });

  test.each([
    ['what the probe saw', (address) => address, /not ready within 100ms: GET http:.* answered 503$/],
    [
      'a wrong address',
      (address) => address.replace(/^127\.\d+/, '127.199'),
      /listens on 127.199.*bind \$BILLET_ADDRESS/,
    ],
  ])('a time-out names %s, and ends the processes', async (_name, place, message) => {
    const { start, dir, address } = supervised({ sick: '' });
    const within = (timeout) =>
      start({ start: `node server.cjs ${place(address)}:8080`, ready: { probe: HTTP, timeout } });
    within(60_000).catch(() => {});
    await expect.poll(() => ask(place(address))).toBe(503);
    const running = processesIn(dir);
    await expect(within(100)).rejects.toThrow(message);
    await expect.poll(() => running.filter(({ pid }) => isRunning(pid))).toEqual([]);
  });

  test('a foreign process on the port is named, and the start command does not run', async () => {
    const { start, service, dir, env, address, read } = supervised();
    const other = foreignProcess(`exec ${SERVE}`, { cwd: dir, env });
    await expect.poll(() => ask(address)).toBe(String(other.pid));
    await expect(start({ start: 'echo ran >ran' })).rejects.toThrow(
      new RegExp(`${address}:8080 is held by .* \\(pid ${other.pid}\\), which is not part of this unit`),
    );
    await service.stop();
    expect([read('ran'), isRunning(other.pid)]).toEqual(['', true]);
  });

  test("another unit's listener is never claimed", async () => {
    const [one, two] = [supervised(), supervised()];
    const waiting = one.start({ start: 'echo yes >ran; sleep 600' }).catch((error) => error);
    await expect.poll(() => one.read('ran')).toBe('yes\n');
    await two.start({ start: SERVE }, { address: one.address, env: one.env });
    expect((await waiting).message).toContain('which is not part of this unit');
    await one.service.stop();
    expect(await ask(one.address)).toBe(String(two.service.status.pid));
  });

  test('an abort ends the waiting but not the service, and a stop may come at any moment', async () => {
    const { service, launchOf, dir } = supervised();
    const abort = new AbortController();
    const waiting = service.start(launchOf({ start: `${SERVE} gate` }), abort.signal);
    await expect.poll(() => serversIn(dir)).toHaveLength(1);
    abort.abort(new Error('cancelled'));
    await expect(waiting).rejects.toThrow('cancelled');
    expect(serversIn(dir)).toHaveLength(1);
    for (let delay = 0; delay < 40; delay += 4) {
      await service.stop();
      expect([service.status.state, processesIn(dir)]).toEqual(['stopped', []]);
      service.start(launchOf({ start: 'setsid sleep 600 & sleep 600' }), NEVER).catch(() => {});
      await new Promise((resolve) => setTimeout(resolve, delay));
    }
  });
});

describe('probes', () => {
  test('http sends its headers and takes the listed statuses', async () => {
    const { start } = supervised({
      'picky.cjs': `require('node:http').createServer((q, r) => r.writeHead(q.headers.host === 'shop' ? 401 : 500).end())
        .listen(8080, process.env.BILLET_ADDRESS)`,
    });
    const probe = { ...HTTP, headers: { Host: 'shop' }, status: [401] };
    expect(await start({ start: 'node picky.cjs', ready: { probe } })).toBe(true);
  });

  test.each([
    ['its output', undefined, ''],
    ['a file that is appended to', 'out.log', '>>out.log'],
    ['a file that is written afresh', 'out.log', '>out.log'],
  ])('log, in %s, counts only what this run wrote', async (_name, file, redirect) => {
    const { start, service, dir, address } = supervised();
    const ready = { probe: { kind: 'log', pattern: '^listening$', file } };
    for (const _run of ['first', 'second']) {
      await start({ start: `${SERVE} ${redirect}`, ready });
      expect(await ask(address)).toBe(String(serversIn(dir)));
      await service.stop();
    }
  });

  test('a failing alive probe is a death that names the probe, but only after enough failures', async () => {
    const { start, service, deaths, dir, read } = supervised();
    const command = 'echo >>asked; [ $(wc -l <asked) != 2 ] && ! { [ -e sick ] && echo it is sick; }';
    await start(
      { start: SERVE, alive: { probe: { kind: 'command', command }, every: 20, failures: 2 } },
      { hooks: { 'post-stop': 'rm -f sick' } },
    );
    const { pid } = service.status;
    await expect.poll(() => read('asked').length).toBeGreaterThan(4);
    expect(deaths).toEqual([]);
    writeFileSync(join(dir, 'sick'), '');
    await expect.poll(() => service.status).toMatchObject({ state: 'ready', restarts: 1 });
    expect(deaths[0].message).toBe(
      "the alive probe failed 2 times: the probe's command exited with status 1: it is sick",
    );
    expect(isRunning(pid)).toBe(false);
  });

  test('a frozen service times out its http probe, and is ended though it is stopped', async () => {
    const { start, service, deaths } = supervised();
    await start({ start: SERVE, alive: { probe: HTTP, every: 100, failures: 1 } });
    const { pid } = service.status;
    process.kill(pid, 'SIGSTOP');
    await expect.poll(() => isRunning(pid)).toBe(false);
    expect(deaths[0].message).toContain('no answer in 2s');
  });
});

describe('locators', () => {
  test('command', async () => {
    const unit = supervised();
    const locator = { kind: 'command', command: 'cat chosen' };
    await unit.start({ start: 'sleep 600 & sleep 601 & echo $! >chosen', locator }, NO_PORTS);
    expect(unit.service.status.pid).toBe(Number(unit.read('chosen')));
    await crash(unit);
    expect(processesIn(unit.dir)).toHaveLength(2);
  });

  test('none leaves it to the alive probe, and runs the stop command', async () => {
    const { start, service, deaths, dir, read } = supervised();
    const probe = { kind: 'command', command: 'test -e on' };
    const alive = { probe, every: 20, failures: 1 };
    await start(
      { start: 'touch on', stop: 'echo stop >>stops', locator: { kind: 'none' }, ready: { probe }, alive },
      NO_PORTS,
    );
    expect(deaths).toEqual([]);
    rmSync(join(dir, 'on'));
    await expect.poll(() => service.status).toMatchObject({ state: 'ready', restarts: 1 });
    await service.stop();
    expect(read('stops')).toBe('stop\nstop\n');
  });

  test('auto finds a port that opens only after the ready probe has passed', async () => {
    const unit = supervised();
    await unit.start({
      start: `node -e 'setInterval(() => {}, 1e6)' & ${SERVE} gate &`,
      ready: { probe: { kind: 'command', command: 'true' } },
    });
    writeFileSync(join(unit.dir, 'gate'), '');
    await expect.poll(async () => Number(await ask(unit.address)) - unit.service.status.pid).toBe(0);
    await crash(unit);
  });

  test('with no port, the service is what is left running, and one exit of several is no death', async () => {
    const unit = supervised();
    await unit.start({ start: 'sleep 600 & sleep 601 &' }, NO_PORTS);
    const { pid } = unit.service.status;
    process.kill(pid, 'SIGKILL');
    await expect.poll(() => unit.service.status.pid).not.toBe(pid);
    expect(unit.deaths).toEqual([]);
    await crash(unit);
  });

  test.each([
    ['a port', 'sleep 600', {}],
    ['no port', 'sleep infinity', NO_PORTS],
    ['no port and tail', 'exec tail -f /dev/null', NO_PORTS],
    ['no port and a followed log', 'touch app.log; tail -n0 -F app.log', NO_PORTS],
    ['no port and a long sleep', 'while :; do sleep 1d; done', NO_PORTS],
  ])('a wrapper that sleeps on hides no death, with %s', async (_name, wait, launch) => {
    const unit = supervised();
    await unit.start({ start: `${SERVE} & ${wait}`, ready: { probe: { kind: 'log', pattern: 'listening' } } }, launch);
    await crash(unit, serversIn(unit.dir)[0]);
  });

  test('with no port, the jobs of a looping script come and go', async () => {
    const { start, deaths, read } = supervised();
    await start({ start: 'while :; do echo >>jobs; node -e "setTimeout(() => {}, 300)"; sleep 0.1; done' }, NO_PORTS);
    await expect.poll(() => read('jobs').length).toBeGreaterThan(4);
    expect(deaths).toEqual([]);
  });

  test.each([
    ['sleeps for hours', 'while :; do JOB; sleep 12h; done'],
    ['shows a log', 'tail -F log & while :; do JOB; sleep 600; done'],
    ['waits for a line', 'echo >queue; tail -F queue | while read -r _; do JOB; done'],
  ])('with no port, a script that %s after a job has not died', async (_name, script) => {
    const { start, service, deaths, dir } = supervised({ log: '' });
    await start({ start: `mkfifo gate; ${script.replace('JOB', 'cat gate')}` }, NO_PORTS);
    const { pid } = service.status;
    expect(processesIn(dir)).toContainEqual({ pid, command: 'cat gate ' });
    writeFileSync(join(dir, 'gate'), '');
    await expect.poll(() => service.status.pid).not.toBe(pid);
    expect(deaths).toEqual([]);
  });

  test("a pipeline's success is not told as the service's own", async () => {
    const unit = supervised();
    await unit.start({ start: `${SERVE} 2>&1 | cat` });
    expect((await crash(unit)).message).toMatch(/\) ended, and the start command exited with status 0$/);
  });

  test("the start command's later failure is a warning while the service lives", async () => {
    const { start, service, dir } = supervised();
    await start({ start: `${SERVE} & until [ -e gate ]; do sleep 0.02; done; exit 4` });
    writeFileSync(join(dir, 'gate'), '');
    await expect
      .poll(() => service.status.message)
      .toBe('the start command exited with status 4, but the service still runs');
    expect(service.status).toMatchObject({ state: 'ready', restarts: 0 });
  });
});

describe('deaths', () => {
  test('one says how it ended, with its last output, and leaves the ready state first', async () => {
    const unit = supervised();
    await unit.start({ start: `exec ${SERVE}` });
    const { pid } = unit.service.status;
    // Its port is open a moment before it says so, but it answers only afterwards.
    expect(await ask(unit.address)).toBe(String(pid));
    expect(await crash(unit)).toEqual({
      message: expect.stringContaining(`(pid ${pid}) was killed by SIGKILL`),
      output: ['listening'],
    });
    expect(unit.statuses.map(({ state }) => state)).toEqual(['starting', 'ready', 'starting', 'ready']);
  });

  test('past the limit it shows as failed, until a start is asked for', async () => {
    const unit = supervised();
    const service = { start: SERVE, restart: { max: 1, window: 600_000 } };
    await unit.start(service);
    await crash(unit);
    process.kill(unit.service.status.pid, 'SIGKILL');
    await expect
      .poll(() => unit.service.status)
      .toMatchObject({ state: 'failed', message: expect.stringContaining('in 30s') });
    expect(await unit.start(service)).toBe(true);
  });
});

describe('stopping and reloading', () => {
  test('what ignores TERM is killed, and a failing stop command or hook is only noted', async () => {
    const { start, service, dir, log } = supervised();
    await start({ start: `${SERVE} deaf`, stop: 'exit 9', stopTimeout: 300 }, { hooks: { 'pre-stop': 'exit 8' } });
    await service.stop();
    expect(processesIn(dir)).toEqual([]);
    expect(log.tail(9)).toContain('billet: the pre-stop hook exited with status 8');
    expect(log.tail(9)).toContain('billet: the stop command exited with status 9');
  });

  test('what a hook leaves ends with the service, and what another command leaves ends with the unit', async () => {
    const { start, service, dir, env } = supervised();
    const other = service.track('setsid sleep 601 >/dev/null 2>&1 &');
    await run(other.command, { cwd: dir, env: { ...env, ...other.env } });
    await start({ start: 'exec sleep 600' }, { ...NO_PORTS, hooks: { 'pre-start': 'setsid sleep 602 &' } });
    expect(processesIn(dir).find(({ pid }) => pid === service.status.pid).command).toBe('sleep 600 ');
    await service.stop();
    expect(processesIn(dir).map(({ command }) => command)).toEqual(['sleep 601 ']);
    await service.remove();
    expect(processesIn(dir)).toEqual([]);
  });

  test('a reload runs its command with the pid, reports its failure, and restarts where there is none', async () => {
    const { start, service, read } = supervised();
    await start({ start: SERVE, reload: 'echo $BILLET_PID >reloaded; echo bad syntax; exit 1' });
    const { pid } = service.status;
    await expect(service.reload(NEVER)).rejects.toMatchObject({ output: ['bad syntax'] });
    expect([read('reloaded'), service.status.state]).toEqual([`${pid}\n`, 'ready']);
    await start({ start: SERVE });
    await service.reload(NEVER);
    expect([isRunning(pid), service.status.state]).toEqual([false, 'ready']);
  });

  test('a hook that hangs is ended at its time-out', async () => {
    const hooks = { 'pre-start': { run: 'echo waiting; sleep 600', timeout: 300 } };
    await expect(supervised().start({ start: SERVE }, { hooks })).rejects.toThrow(
      'the pre-start hook timed out after 300ms',
    );
  });
});
