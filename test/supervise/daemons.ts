// Twenty ways in which daemons fool supervisors, each through the built command with real processes.
// Each shows no false death, no missed death, and nothing left after a stop.
import { chmodSync, existsSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { scratch } from '../support/billet.ts';
import { isRunning, kill } from '../support/home.ts';
import { ask, foreignProcess, PORT, processesIn, SERVE, SERVER, serversIn } from './support.ts';

/** For a probe that starts a program. */
export const SLOWLY = { interval: 150 };
const GATE = 'until [ -e gate ]; do sleep 0.02; done';
const SLOW_TO_STOP = { 'stop-timeout': '10m' };

/** One unit, `web/0`, and the steps that every case takes with it. */
export async function webUnit(openHome, service, more = {}) {
  const resources = [{ file: 'server.cjs', source: 'server.cjs' }];
  const web = { ports: { http: PORT }, resources, service, ...more };
  const home = await openHome({ 'server.cjs': SERVER, 'app.yaml': JSON.stringify({ applications: { web } }) });
  const status = () => home.unit('web/0');
  const unit = {
    home,
    status,
    path: (name) => join(unit.dir, name),
    read: (name) => (existsSync(unit.path(name)) ? readFileSync(unit.path(name), 'utf8') : ''),
    touch: (name) => writeFileSync(unit.path(name), ''),
    reaches: (wanted) => expect.poll(status).toMatchObject(wanted),

    /** Deploys, and returns once the start command has run. */
    async begin() {
      await home.ok('deploy', 'app.yaml', '--detach');
      await expect.poll(async () => Object.assign(unit, await status()).dir).toBeTruthy();
      await expect.poll(() => serversIn(unit.dir)).not.toEqual([]);
      return unit;
    },
    async deploy() {
      await home.ok('deploy', 'app.yaml');
      return Object.assign(unit, await status());
    },
    /** Waits for billet to show the process that answers as the service, and gives its pid. */
    async serves(restarts = 0) {
      let pid;
      const compare = async () => {
        pid = Number(await ask(unit.address));
        const now = pid ? await status() : {};
        return { state: now.state, restarts: now.restarts, isServer: now.pid === pid };
      };
      await expect.poll(compare).toEqual({ state: 'ready', restarts, isServer: true });
      return pid;
    },
    /** Kills the service, and sees it replaced, with no survivor. */
    async crash(pid) {
      const before = processesIn(unit.dir);
      process.kill(pid, 'SIGKILL');
      await unit.reaches({ state: 'ready', restarts: 1, message: expect.stringContaining(`(pid ${pid})`) });
      expect(before.filter((each) => isRunning(each.pid))).toEqual([]);
      expect(Number(await ask(unit.address))).toBeGreaterThan(1);
    },
    async stop() {
      await home.ok('stop', 'web');
      expect(processesIn(unit.dir)).toEqual([]);
      expect(await ask(unit.address)).toBe('ECONNREFUSED');
    },
    async survivesAndStops() {
      await unit.crash(await unit.serves());
      await unit.stop();
    },
  };
  return unit;
}

/** `user` is who the agent runs as, for the processes that stand beside it. */
export function testDaemons(openHome, user = {}) {
  const prepared = (...settings) => webUnit(openHome, ...settings);
  const deployed = async (...settings) => (await prepared(...settings)).deploy();

  test('1: a double fork leaves the daemon to process 1', async () => {
    const unit = await deployed({ start: `( (setsid ${SERVE} >/dev/null 2>&1 &) &)` });
    await unit.survivesAndStops();
  });

  test('2: a wrapper puts the server in the background and exits 0', async () => {
    const unit = await deployed({ start: `${SERVE} & exit 0` });
    await unit.survivesAndStops();
  });

  test('3: the daemon loses its environment, session, parent and output, as under su -', async () => {
    const unit = await deployed({ start: `env -i setsid -f ${SERVE} >/dev/null 2>&1` });
    await unit.survivesAndStops();
  });

  test('4: children leave the process group', async () => {
    const unit = await deployed({ start: `setsid sleep 600 & env -i setsid sleep 601 >/dev/null 2>&1 & ${SERVE}` });
    expect(processesIn(unit.dir).filter(({ command }) => command.startsWith('sleep'))).toHaveLength(2);
    await unit.survivesAndStops();
  });

  test('5: the pid file is empty until after the parent has exited', async () => {
    const unit = await prepared({ start: `${SERVE} pidfile late &`, locator: { pidfile: 'server.pid' } });
    await unit.begin();
    await unit.reaches({ state: 'starting', message: 'not ready yet: server.pid names no running process' });
    unit.touch('gate');
    await unit.survivesAndStops();
  });

  test('6: a stale pid file makes the daemon refuse to start', async () => {
    const unit = await deployed({ start: `${SERVE} pidfile &`, locator: { pidfile: 'server.pid' } });
    await unit.survivesAndStops();
    writeFileSync(unit.path('server.pid'), '4194305\n');
    await unit.home.ok('start', 'web');
  });

  test("7: the pid file's number is a foreign process's", async () => {
    const other = foreignProcess('exec sleep 600', user);
    const start = `echo ${other.pid} >own.pid; ${SERVE} & ${GATE}; echo $! >own.pid`;
    const unit = await prepared({ start, locator: { pidfile: 'own.pid' } });
    await unit.begin();
    await unit.reaches({
      state: 'starting',
      message: expect.stringContaining(`sleep (pid ${other.pid}), which is not`),
    });
    unit.touch('gate');
    const pid = await unit.serves();
    writeFileSync(unit.path('own.pid'), String(other.pid));
    await unit.crash(pid);
    await unit.stop();
    expect(isRunning(other.pid)).toBe(true);
  });

  test('8: the master executes itself again, under a new pid', async () => {
    const unit = await deployed({ start: SERVE });
    for (const _time of ['in the foreground', 'detached']) {
      const master = await unit.serves();
      process.kill(master, 'SIGUSR2');
      await expect.poll(() => isRunning(master)).toBe(false);
    }
    await unit.survivesAndStops();
  });

  test("9: the daemon's own watchdog respawns it", async () => {
    const unit = await deployed({ start: `(while :; do ${SERVE}; done) & echo $! >watchdog` });
    await kill(await unit.serves());
    const pid = await unit.serves();
    expect(serversIn(unit.dir)).toEqual([pid]);
    await kill(Number(unit.read('watchdog')));
    await unit.crash(pid);
    await unit.stop();
  });

  test('10: workers are recycled under a healthy master', async () => {
    const unit = await deployed({ start: `${SERVE} workers` });
    const master = unit.pid;
    await expect.poll(() => unit.read('worker.pid')).toMatch(/\d/);
    for (const _time of [1, 2]) {
      const worker = Number(unit.read('worker.pid'));
      await kill(worker);
      await expect.poll(() => Number(unit.read('worker.pid')) || worker).not.toBe(worker);
    }
    expect(await unit.status()).toMatchObject({ state: 'ready', restarts: 0, pid: master });
    await unit.crash(master);
    await unit.stop();
  });

  test('11: a wrapper does not pass signals on', async () => {
    const unit = await deployed({ start: `trap : TERM; ${SERVE} polite & wait; wait`, ...SLOW_TO_STOP });
    await unit.survivesAndStops();
    expect(existsSync(unit.path('terminated'))).toBe(true);
  });

  test('12: a zombie still answers kill -0', async () => {
    const unit = await deployed({ start: `${SERVE} & exec sleep 600` });
    await unit.survivesAndStops();
  });

  test('13: daemons keep the output of the start command and of a hook open', async () => {
    const unit = await deployed({ start: `setsid ${SERVE} &` }, { hooks: { 'post-start': 'setsid sleep 600 &' } });
    await expect.poll(async () => (await unit.home.ok('logs', 'web/0')).stdout, SLOWLY).toContain('listening');
    await unit.survivesAndStops();
  });

  test('14: the launcher reports success, and then the bind fails', async () => {
    // The daemon finds its address taken by a socket of its own.
    const listen =
      'net.createServer().listen(0, process.env.BILLET_ADDRESS, function () { net.createServer().listen(this.address().port, process.env.BILLET_ADDRESS) })';
    const unit = await prepared({
      start: `${process.execPath} -e '${listen}' & echo started`,
      ready: { timeout: '20s' },
    });
    const { code, stderr } = await unit.home.run('deploy', 'app.yaml');
    expect([code, stderr]).toEqual([1, expect.stringContaining('EADDRINUSE')]);
    Object.assign(unit, await unit.status());
    expect(unit.state).toBe('failed');
    await unit.stop();
  });

  test('15: the parent exits before the service is ready', async () => {
    const unit = await prepared({ start: `${SERVE} gate &` });
    await unit.begin();
    await unit.reaches({ state: 'starting', message: expect.stringContaining('connection refused') });
    unit.touch('gate');
    await unit.survivesAndStops();
  });

  test.each(['auto', { pidfile: 'server.pid' }])(
    '16: a server that was there before does the spawning, with %j',
    async (locator) => {
      const directory = scratch();
      chmodSync(directory, 0o777);
      const requests = join(directory, 'requests');
      const unit = await prepared({ start: `echo "$BILLET_DIR $BILLET_ADDRESS" >${requests}`, locator });
      // With no locator to ask for patience, a slow daemon must still be waited for.
      const [pause, habit] = locator === 'auto' ? ['sleep 2.5', ''] : ['true', 'pidfile'];
      const serve = `(cd "$dir" && ${pause} && exec ${process.execPath} server.cjs $address:${PORT} ${habit}) &`;
      const spawner = foreignProcess(`mkfifo requests; while read dir address; do ${serve} done <>requests`, {
        cwd: directory,
        ...user,
      });
      await expect.poll(() => existsSync(requests)).toBe(true);
      await unit.deploy();
      await unit.survivesAndStops();
      expect(isRunning(spawner.pid)).toBe(true);
    },
  );

  test('17: the status command always exits 0', async () => {
    const unit = await deployed({ start: `${SERVE} &`, alive: { command: 'true', every: '1s' } });
    await unit.survivesAndStops();
  });

  test('18: a name matches a different process too', async () => {
    const namesake = () => foreignProcess(`exec ${process.execPath} -e 'setInterval(() => {}, 1e6)' server.cjs`, user);
    const others = [namesake()];
    const unit = await deployed({ start: `${SERVE} & wait`, locator: { match: 'server\\.cjs' } });
    others.push(namesake());
    await unit.survivesAndStops();
    expect(others.map(({ pid }) => isRunning(pid))).toEqual([true, true]);
  });

  test('19: the supervisor restarts and loses its children', async () => {
    const unit = await deployed({ start: `env -i setsid sleep 600 >/dev/null 2>&1 & ${SERVE}` });
    const agent = async () => (await unit.home.status()).machines[0].agent?.pid;
    const first = await agent();
    await kill(first);
    await expect.poll(async () => (await agent()) ?? first).not.toBe(first);
    expect(await unit.serves()).toBe(unit.pid);
    await unit.survivesAndStops();
  });

  test('20: a short-lived client is not mistaken for the server', async () => {
    const client = `${process.execPath} -e 'setInterval(() => fs.existsSync("gate") && process.exit(), 10)'`;
    const unit = await deployed({ start: `setsid -f ${SERVE} >/dev/null 2>&1; ${client}` });
    unit.touch('gate');
    await expect.poll(() => processesIn(unit.dir).map(({ pid }) => pid)).toEqual([unit.pid]);
    await unit.survivesAndStops();
  });
}
