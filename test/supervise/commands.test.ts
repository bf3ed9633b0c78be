// Hooks, actions and metrics, and the commands that work on services.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { scratch } from '../support/billet.ts';
import { isRunning, kill, shareController } from '../support/home.ts';
import { webUnit } from './daemons.ts';
import { processesIn, SERVE } from './support.ts';

const sharedHome = shareController();

test('hooks run in order through a restart, a crash, a stop and a removal', async () => {
  const trace = join(scratch(), 'trace');
  const names = ['install', 'pre-start', 'post-start', 'pre-stop', 'post-stop', 'remove'];
  const hooks = Object.fromEntries(names.map((name) => [name, `echo ${name} $BILLET_PID >>${trace}`]));
  const unit = await (await webUnit(sharedHome, { start: SERVE }, { hooks })).deploy();
  const { home, pid: first } = unit;
  await home.ok('restart', 'web');
  const second = await unit.serves(0);
  await kill(second);
  const third = await unit.serves(1);
  expect((await home.ok('operations')).stdout).toContain(`(pid ${second}) was killed by SIGKILL`);

  await home.ok('stop', 'web/0');
  await kill((await home.status()).machines[0].agent.pid);
  await unit.reaches({ state: 'stopped' });
  await home.ok('start', '--all');
  const fourth = await unit.serves(1);
  await home.ok('destroy', 'app', '--yes');

  const life = (pid) => ['pre-start', `post-start ${pid}`, `pre-stop ${pid}`, `post-stop ${pid}`];
  const crashed = life(second).filter((line) => !line.startsWith('pre-stop'));
  const expected = ['install', ...life(first), ...crashed, ...life(third), ...life(fourth), 'remove'];
  expect(readFileSync(trace, 'utf8').trimEnd().split('\n')).toEqual(expected);
});

test('a failing hook fails the deploy with its output, and leaves no service running', async () => {
  const unit = await webUnit(
    sharedHome,
    { start: SERVE },
    { hooks: { 'post-start': 'echo $BILLET_PID >>pids; echo no seat; exit 2' } },
  );
  const { code, stderr } = await unit.home.run('deploy', 'app.yaml');
  expect([code, stderr]).toEqual([1, expect.stringMatching(/the post-start hook exited with status 2.*no seat/s)]);
  Object.assign(unit, await unit.status());
  await expect.poll(() => isRunning(Number.parseInt(unit.read('pids'), 10))).toBe(false);
});

test('actions, exec and metrics', async () => {
  const actions = {
    greet: {
      run: 'echo "$BILLET_PARAM_HOW_TO $BILLET_PARAM_WHO"',
      params: { 'how-to': { default: 'hello' }, who: {} },
    },
    slow: 'echo begun; until [ -e gate ]; do sleep 0.02; done; echo ended',
    stuck: { run: 'sleep 601', timeout: '200ms' },
  };
  const metrics = { level: { command: 'cat level', every: '100ms' } };
  const unit = await (await webUnit(sharedHome, { start: SERVE }, { actions, metrics })).deploy();
  const { home } = unit;
  const failure = async (...args) => {
    const { code, stderr } = await home.run(...args);
    expect(code).toBe(1);
    return stderr;
  };

  expect((await home.ok('run', 'web/0', 'greet', 'who=$(date); x')).stdout).toContain('hello $(date); x');
  expect(await failure('run', 'web/0', 'greet')).toContain('add who=VALUE');
  expect(await failure('run', 'web/0', 'greet', 'whom=x')).toContain('no parameter "whom"; it takes how-to, who');
  expect(await failure('run', 'web/0', 'great')).toContain('greet');
  expect(await failure('run', 'web/0', 'stuck')).toContain('timed out');

  const slow = home.launch('run', 'web/0', 'slow');
  await expect.poll(() => slow.result.stdout).toContain('begun');
  unit.touch('gate');
  expect(await slow.done).toMatchObject({ code: 0, stdout: expect.stringContaining('ended') });

  const script = 'echo 42 >level; echo $BILLET_UNIT $BILLET_PID; setsid sleep 600 >/dev/null 2>&1 &';
  expect((await home.ok('exec', 'web/0', '--', 'sh', '-c', script)).stdout).toContain(`web/0 ${unit.pid}`);
  expect(await failure('exec', 'web/0', '--', 'false')).toContain('exited with status 1');
  await expect.poll(unit.status).toMatchObject({ metrics: { level: 42 }, restarts: 0 });

  await home.ok('destroy', 'app', '--yes');
  expect(processesIn(unit.dir)).toEqual([]);
});
