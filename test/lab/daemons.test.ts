import { execFileSync } from 'node:child_process';
import { existsSync, mkdirSync, readFileSync, rmdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { beforeAll, describe, expect, onTestFinished, test } from 'vitest';
import { findCgroupHome } from '../../src/supervise/processes/cgroup.ts';
import { SLOWLY, testDaemons, webUnit } from '../supervise/daemons.ts';
import { ask, foreignProcess, processesIn, SERVE } from '../supervise/support.ts';
import { BILLET, scratch } from '../support/billet.ts';
import { isRunning, kill, newHome } from '../support/home.ts';

const CGROUPS = findCgroupHome();
const cgroupOf = (pid) => /^0::(.*)$/m.exec(readFileSync(`/proc/${pid}/cgroup`, 'utf8'))[1];

/** Its controller, and so its agents, see no cgroups. */
function homeWithoutCgroups(files) {
  const home = newHome(files);
  const hidden = 'mount -t tmpfs tmpfs /sys/fs/cgroup && exec "$@"';
  const args = ['--mount', 'sh', '-c', hidden, 'sh', process.execPath, BILLET, 'controller', 'start'];
  execFileSync('unshare', args, { env: { ...process.env, BILLET_HOME: home.path }, stdio: 'ignore' });
  return home;
}

/** Has the kernel give this pid out again. Other tests fork too, so it may take some tries. */
async function foreignProcessWithPid(pid) {
  await expect.poll(() => existsSync(`/proc/${pid}`)).toBe(false);
  const counter = '/proc/sys/kernel/ns_last_pid';
  const script = `read last <${counter}; echo ${pid - 1} >${counter}; sleep 600 & echo $last >${counter}; [ $! = ${pid} ] && wait || kill $!`;
  await expect.poll(() => isRunning(pid) || !foreignProcess(script), SLOWLY).toBe(true);
  await expect.poll(() => readFileSync(`/proc/${pid}/comm`, 'utf8')).toBe('sleep\n');
}

beforeAll(() => {
  execFileSync('groupadd', ['billet-readers']);
  execFileSync('useradd', ['--home-dir', '/', '--shell', '/bin/sh', '--groups', 'billet-readers', 'billet-app']);
});

const SU = `su - billet-app -c "cd '$BILLET_DIR' && setsid -f ${SERVE.replaceAll('"', '')} >/dev/null 2>&1"`;

describe.runIf(CGROUPS)('with cgroups', () => {
  testDaemons(newHome);

  test('a helper that sheds every other sign is still ended, and the cgroups go with the unit', async () => {
    const unit = await webUnit(newHome, { start: `env -i setsid -f setsid -f sleep 600 >/dev/null 2>&1; ${SERVE}` });
    await unit.deploy();
    const cgroup = join(CGROUPS, cgroupOf(unit.pid).split('/').at(-1));
    expect(cgroup).toMatch(/billet-.*-service$/);
    await unit.survivesAndStops();
    await unit.home.ok('destroy', 'app', '--yes');
    expect(['service', 'hooks', 'commands'].filter((role) => existsSync(cgroup.replace(/service$/, role)))).toEqual([]);
  });

  test('3: su - takes the daemon out of the cgroup, as pam_systemd does', async () => {
    const session = join(CGROUPS, `session-${process.pid}-${Date.now()}`);
    mkdirSync(session);
    onTestFinished(() => rmdirSync(session));
    const unit = await webUnit(newHome, { start: `echo $$ >${session}/cgroup.procs; ${SU}` });
    await unit.deploy();
    expect(cgroupOf(unit.pid)).toContain('/session-');
    await unit.survivesAndStops();
  });
});

describe.each([...(CGROUPS ? [['with cgroups', newHome]] : []), ['without cgroups', homeWithoutCgroups]])(
  'as root %s',
  (mode, openHome) => {
    test('3: the start script goes through su -', async () => {
      const unit = await (await webUnit(openHome, { start: SU })).deploy();
      expect(cgroupOf(unit.pid).endsWith('-service')).toBe(mode === 'with cgroups');
      await unit.survivesAndStops();
    });

    test.each(['frozen', 'dead'])('7: a foreign process gets the pid while the agent is %s', async (state) => {
      const unit = await webUnit(openHome, { start: `${SERVE} pidfile &`, locator: { pidfile: 'server.pid' } });
      const { pid, home } = await unit.deploy();
      const frozen = state === 'frozen' ? (await home.status()).machines[0].agent.pid : await home.controllerPid();
      const agent = (await home.status()).machines[0].agent.pid;
      process.kill(frozen, 'SIGSTOP');
      try {
        if (state === 'dead') await kill(agent);
        await kill(pid);
        await foreignProcessWithPid(pid);
      } finally {
        process.kill(frozen, 'SIGCONT');
      }
      expect(await unit.serves(1)).not.toBe(pid);
      await unit.stop();
      expect(isRunning(pid)).toBe(true);
    });
  },
);

describe("a root agent and a unit's user", () => {
  const asUser = { user: 'billet-app' };

  test('the service and its hooks have the supplementary groups', async () => {
    const hooks = { install: 'id -Gn >install', 'pre-start': 'id -Gn >hook' };
    const unit = await (await webUnit(newHome, { start: `id -Gn >service; ${SERVE}` }, { ...asUser, hooks })).deploy();
    expect(['install', 'hook', 'service'].map(unit.read)).toEqual(Array(3).fill('billet-app billet-readers\n'));
  });

  test.each([
    ['pid file', 'ln -sfn $PRIVATE/pid own.pid', { locator: { pidfile: 'own.pid' } }],
    ["pid file's directory", 'ln -sfn $PRIVATE run', { locator: { pidfile: 'run/pid' } }],
    ['probed log', 'ln -sfn $PRIVATE/pid own.log', { ready: { log: '\\d', file: 'own.log' } }],
  ])('a link in place of the %s is not followed', async (_name, plant, service) => {
    const directory = scratch({ pid: '4000000\n' });
    const unit = await webUnit(
      newHome,
      { start: `${plant}; ${SERVE}`, ...service },
      { ...asUser, env: { PRIVATE: directory } },
    );
    for (const _attempt of ['as it starts', 'before it starts']) {
      expect((await unit.home.run('deploy', 'app.yaml')).stderr).toContain("a link of another user's is on the way");
    }
    expect(readFileSync(join(directory, 'pid'), 'utf8')).toBe('4000000\n');
  });

  test("a pid file cannot name another user's process", async () => {
    const start = `${SERVE} & until [ -e other ]; do sleep 0.02; done; cat other >own.pid`;
    const unit = await (await webUnit(newHome, { start, locator: { pidfile: 'own.pid' } }, asUser)).begin();
    const other = foreignProcess('exec sleep 600');
    writeFileSync(unit.path('other'), String(other.pid));
    await unit.reaches({ state: 'starting', message: expect.stringContaining('which is not part of this unit') });
    await unit.stop();
    expect(isRunning(other.pid)).toBe(true);
  });
});

test("a wildcard listener that shows no descent is a foreign process's on a shared host", async () => {
  const unit = await webUnit(newHome, { start: `${SERVE} gate` }, { ports: { http: 18_080 } });
  await unit.begin();
  const other = foreignProcess(
    `exec ${process.execPath} -e 'http.createServer((_, response) => response.end("other")).listen(18080)'`,
  );
  await unit.reaches({ state: 'failed', message: expect.stringContaining(`(pid ${other.pid}), which is not part`) });
  await unit.home.ok('stop', 'web');
  expect([await ask(unit.address, 18_080), processesIn(unit.dir)]).toEqual(['other', []]);
});

test('8: real nginx, as a daemon, upgrades its binary in place, and its workers hide no death', async () => {
  const content = `pid nginx.pid; error_log stderr; worker_processes 2; events {}
    http { access_log off; server { listen {{ unit.address }}:8080; return 200 $pid; } }`;
  const resources = [{ file: 'nginx.conf', content }];
  const unit = await webUnit(newHome, { start: '/usr/sbin/nginx -p "$BILLET_DIR" -c nginx.conf' }, { resources });
  const { pid: old } = await unit.deploy();
  const master = () => Number(unit.read('nginx.pid')) || old;
  process.kill(old, 'SIGUSR2');
  await expect.poll(master).not.toBe(old);
  process.kill(old, 'SIGQUIT');
  await unit.reaches({ state: 'ready', restarts: 0, pid: master() });
  await unit.crash(master());
  await unit.stop();
});
