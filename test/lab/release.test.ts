import { execFileSync } from 'node:child_process';
import { appendFileSync, cpSync, readFileSync, rmSync } from 'node:fs';
import { request } from 'node:https';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { expect, test } from 'vitest';
import { ROOT } from '../support/billet.ts';
import { newHome } from '../support/home.ts';
import { newHosts } from './hosts/support.ts';
import { steadyTraffic } from './traffic.ts';

const FIRST = ['release=orders-1.tar.gz', 'certificate=@chain.pem', 'key=@key.pem'].flatMap((it) => ['--input', it]);

/** A copy of the example, prepared as its README says. */
function newCopy() {
  const home = newHome();
  const sh = (script) => execFileSync('sh', ['-ec', script], { cwd: home.directory, stdio: 'pipe' });
  cpSync(join(ROOT, 'examples/release'), home.directory, { recursive: true });
  sh(/```sh\n(.*?)```/s.exec(readFileSync(join(home.directory, 'README.md'), 'utf8'))[1]);
  const ca = readFileSync(join(home.directory, 'chain.pem'));
  return {
    home,
    pack: (version) => sh(`echo ${version} >app/VERSION && tar -czf orders-${version}.tar.gz -C app .`),
    async ask({ address: host }, method, path = '/') {
      const options = { host, port: 8443, method, path, ca, servername: 'a.example', agent: false };
      const response = await new Promise((resolve, reject) => request(options, resolve).on('error', reject).end());
      const body = (await text(response)).trim();
      if (response.statusCode !== 200) throw new Error(`${response.statusCode} ${body}`);
      return body;
    },
  };
}

test('the release example upgrades and rolls back on SSH hosts, and outlives a restart of its database', async () => {
  const { hosts, location } = await newHosts({}, {}, {});
  const { home, pack, ask } = newCopy();
  await home.ok('deploy', '.', '--location', location('admin'), ...FIRST);
  const first = await home.units();
  const front = first['front/0'];
  expect(await ask(front, 'POST')).toBe('Order 1 taken');
  await expect.poll(() => ask(front, 'GET'), { interval: 250 }).toBe('1 shipped');

  const traffic = steadyTraffic(() => ask(front, 'POST').then(() => ask(front, 'GET', '/version')), { rest: 150 });
  const versionsAfter = async (change) => {
    const { after } = await traffic.through(change);
    const { dir } = first['worker/0'];
    return [...new Set([...after, readFileSync(hosts[1].path(`${dir}/app/VERSION`), 'utf8').trim()])];
  };
  const sql = async (query) => (await home.ok('exec', 'db/0', '--', './pg', 'psql', '-XAtc', query)).stdout;

  appendFileSync(join(home.directory, 'app/schema.sql'), 'ALTER TABLE orders ADD COLUMN IF NOT EXISTS note text;\n');
  pack(2);
  expect(await versionsAfter(() => home.ok('deploy', '.', '--input', 'release=orders-2.tar.gz'))).toEqual(['2']);
  expect(await sql('SELECT count(note) FROM orders')).toBe('0\n');

  // The worker goes last, so by the time that it fails both web units have to go back too.
  home.write({ 'app/worker.mjs': 'throw new Error("a bad release");' });
  pack(3);
  const broken = async () =>
    expect(await home.run('deploy', '.', '--input', 'release=orders-3.tar.gz')).toMatchObject({
      code: 1,
      stderr: expect.stringMatching(/a bad release.*worker\/0.*rolled back to revision 2/s),
    });
  expect(await versionsAfter(broken)).toEqual(['2']);

  for (const version of [1, 2, 3]) rmSync(join(home.directory, `orders-${version}.tar.gz`));
  expect(await versionsAfter(() => home.ok('rollback'))).toEqual(['1']);
  await traffic.stop();

  const { 'db/0': database, ...others } = await home.units();
  expect([database.pid, others['front/0'].pid]).toEqual([first['db/0'].pid, front.pid]);
  await home.ok('restart', 'db');
  expect((await home.unit('db/0')).pid).not.toBe(database.pid);
  expect(await home.units()).toMatchObject(others);
  const [order] = /\d+/.exec(await ask(front, 'POST'));
  await expect.poll(() => ask(front, 'GET'), { interval: 250 }).toBe(`${order} shipped`);

  const dump = (await home.ok('run', 'db/0', 'backup')).stdout.trim();
  await home.ok('destroy', 'orders', '--yes', '--delete-data');
  expect(await hosts[2].run('pg_restore --list "$1"', dump)).toContain('TABLE DATA public orders');
});

test('its staging overlay is another deployment, on one host', async () => {
  const { location } = await newHosts({});
  const { home, ask } = newCopy();
  await home.ok('deploy', '.', '--overlay', 'staging.yaml', '--location', location(), ...FIRST);
  const units = await home.units('orders-staging');
  expect(Object.keys(units).sort()).toEqual(['db/0', 'front/0', 'web/0', 'worker/0']);
  expect(await ask(units['front/0'], 'POST')).toBe('Order 1 taken');
  await home.ok('destroy', 'orders-staging', '--yes');
});
