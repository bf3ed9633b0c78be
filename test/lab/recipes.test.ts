import { execFileSync } from 'node:child_process';
import { readFileSync, statSync } from 'node:fs';
import { get } from 'node:https';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { SLOWLY } from '../supervise/daemons.ts';
import { ask, processesIn, SERVE, SERVER, unprivilegedHome } from '../supervise/support.ts';
import { scratch } from '../support/billet.ts';
import { isRunning, newHome } from '../support/home.ts';

const WEB = {
  ports: { http: 8080 },
  resources: [{ file: 'server.cjs', source: 'server.cjs' }],
  service: { start: SERVE },
};
/** Longer than a socket's path may be, and with a space in it. */
const AWKWARD = { path: `the home ${'x'.repeat(60)}` };

async function deploy(home, blueprint, ...flags) {
  home.write({ 'app.yaml': JSON.stringify(blueprint) });
  await home.ok('deploy', 'app.yaml', ...flags);
  return home.units();
}

/** The blueprint has the word `nonsense` where the program's own check finds it. */
async function expectRefused(home, blueprint) {
  home.write({ 'app.yaml': JSON.stringify(blueprint) });
  const { code, stderr } = await home.run('deploy', 'app.yaml');
  expect([code, stderr]).toEqual([1, expect.stringMatching(/check service: it exited.*nonsense/s)]);
}

async function crash(home, name) {
  const { pid, dir } = await home.unit(name);
  const before = processesIn(dir);
  process.kill(pid, 'SIGKILL');
  await expect.poll(() => home.unit(name), SLOWLY).toMatchObject({ state: 'ready', restarts: 1 });
  expect(before.filter((each) => isRunning(each.pid))).toEqual([]);
}

function uidOf(pid) {
  return statSync(`/proc/${pid}/task`).uid;
}

/** Sends requests until the function that it returns is called, which gives the answers. */
function load(address, port) {
  const answers = [];
  let going = true;
  const clients = [1, 2, 3].map(async () => {
    while (going) answers.push(await ask(address, port));
  });
  return async () => {
    going = false;
    await Promise.all(clients);
    return answers;
  };
}

function askSecurely(host, port, ca) {
  return new Promise((resolve, reject) => {
    const options = { host, port, ca, servername: 'shop.example', agent: false };
    get(options, async (response) => resolve((await response.toArray()).join(''))).on('error', reject);
  });
}

function makeCertificate() {
  const cwd = scratch();
  const flags =
    '-x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=shop.example -keyout key -out certificate';
  execFileSync('openssl', ['req', ...flags.split(' ')], { cwd, stdio: 'ignore' });
  return { certificate: readFileSync(join(cwd, 'certificate'), 'utf8'), key: readFileSync(join(cwd, 'key'), 'utf8') };
}

describe.each([
  { agent: 'root', openHome: newHome, ports: { http: 80, https: 443 } },
  { agent: 'not root', openHome: unprivilegedHome, ports: { http: 8000 } },
])('with an agent that is $agent', ({ openHome, ports }) => {
  test.each(['nginx', 'haproxy', 'apache-lb'])('%s balances, reloads with no loss, and speaks TLS', async (recipe) => {
    const home = openHome({ 'server.cjs': SERVER }, AWKWARD);
    const balancer = { recipe, ports };
    const { 'lb/0': lb } = await deploy(home, { applications: { lb: balancer } });
    expect(await ask(lb.address, ports.http)).toBe(503);
    expect(uidOf(lb.pid)).not.toBe(0);

    const shop = { applications: { lb: balancer, web: WEB }, relations: [['lb:backends', 'web:http']] };
    await deploy(home, shop);
    /** The moment that the command returns, exactly the present units answer. */
    const scaleTo = async (count) => {
      await home.ok('scale', 'web', String(count), '--yes');
      const answers = new Set();
      for (let left = 40; left > 0; left--) answers.add(Number(await ask(lb.address, ports.http)));
      const { web } = (await home.status()).applications;
      expect(answers).toEqual(new Set(Object.values(web.units).map(({ pid }) => pid)));
    };
    const finish = load(lb.address, ports.http);
    await scaleTo(2);
    await home.ok(
      'exec',
      'lb/0',
      '--',
      'sh',
      '-c',
      `for _ in 1 2 3 4 5; do ./reload.sh ${{ nginx: 'HUP', haproxy: 'USR2' }[recipe] ?? 'USR1'} || exit; done`,
    );
    const answers = await finish();
    expect(answers.length).toBeGreaterThan(50);
    expect(answers.filter((answer) => typeof answer !== 'string' || !Number(answer))).toEqual([]);
    await scaleTo(1);
    await expectRefused(home, {
      ...shop,
      applications: { ...shop.applications, lb: { ...balancer, options: { config: 'nonsense;' } } },
    });
    expect(await home.unit('lb/0')).toMatchObject({ state: 'ready', pid: lb.pid, restarts: 0 });

    await crash(home, 'lb/0');
    const { certificate, key } = makeCertificate();
    home.write({ 'key.pem': key });
    shop.applications.lb = { ...balancer, options: { certificate, key: '{{ inputs.key }}' } };
    await deploy(home, { ...shop, inputs: { key: { secret: true } } }, '--input', 'key=@key.pem');
    expect(await askSecurely(lb.address, ports.https ?? ports.http, certificate)).toMatch(/^\d+$/);
    if (ports.https) expect(await ask(lb.address, ports.http)).toMatch(/^\d+$/);
    expect(statSync(join(lb.dir, 'tls.pem')).mode & 0o077).toBe(0);

    await home.ok('stop', 'lb');
    expect(processesIn(lb.dir)).toEqual([]);
  });

  test('postgresql keeps its data through a crash, backs it up and restores it, and is protected', async () => {
    const home = openHome({}, AWKWARD);
    const options = {
      database: 'the shop',
      user: 'o"brien',
      password: `it's \\ $(secret) :x`,
      settings: { work_mem: '9MB' },
    };
    const { 'db/0': db } = await deploy(home, { applications: { db: { recipe: 'postgresql', options } } });
    const sql = (query, password = options.password) => {
      const env = {
        PATH: process.env.PATH,
        PGHOST: db.address,
        PGDATABASE: options.database,
        PGUSER: options.user,
        PGPASSWORD: password,
      };
      return execFileSync('psql', ['-XAtqc', query], { env, encoding: 'utf8', stdio: 'pipe' }).trim();
    };
    sql('CREATE TABLE stock AS SELECT 7 AS count');
    expect(sql('SHOW work_mem')).toBe('9MB');
    expect(() => sql('SELECT 1', 'wrong')).toThrow('password authentication failed');

    const mistaken = { ...options, settings: { work_mem: 'nonsense' } };
    await expectRefused(home, { applications: { db: { recipe: 'postgresql', options: mistaken } } });
    expect(await home.unit('db/0')).toMatchObject({ state: 'ready', pid: db.pid });

    await crash(home, 'db/0');
    const [dump] = /\/.*\.dump/.exec((await home.ok('run', 'db/0', 'backup')).stdout);
    sql('UPDATE stock SET count = 0');
    await home.ok('run', 'db/0', 'restore', `from=${dump}`);
    expect(sql('SELECT count FROM stock')).toBe('7');

    await deploy(home, { applications: { db: { recipe: 'postgresql', options: { ...options, password: 'new' } } } });
    expect(sql('SELECT count FROM stock', 'new')).toBe('7');
    expect((await home.ok('logs', 'db/0')).stdout).not.toContain('secret');
    expect((await home.run('destroy', 'app', '--yes')).stderr).toContain('--delete-data');
  });

  test('tomcat serves what is put in webapps', async () => {
    const home = openHome({}, AWKWARD);
    const resources = [{ file: 'webapps/ROOT/index.jsp', content: '<%= System.getProperty("greeting") %>' }];
    const tomcat = { recipe: 'tomcat', options: { 'java-options': '-Dgreeting=hello' }, resources };
    const { 'web/0': web } = await deploy(home, { applications: { web: tomcat } });
    expect(await ask(web.address)).toBe('hello');
    expect(uidOf(web.pid)).not.toBe(0);
    await home.ok('stop', 'web');
    expect(processesIn(web.dir)).toEqual([]);
  });
});
