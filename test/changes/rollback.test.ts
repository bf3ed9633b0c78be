import { rmSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { blueprint, readIn } from '../deploy/support.ts';
import { shareController } from '../support/home.ts';
import { askController } from '../support/socket.ts';

const sharedHome = shareController();

/** web and api each write their release and their key, and refuse a value that the test's directory has a file for. */
function site({ shared = false, rollout } = {}) {
  const home = sharedHome();
  const application = (release, key) => ({
    to: [0],
    rollout,
    env: { RELEASE: `{{ inputs.${release} }}`, KEY: `{{ inputs.${key} }}` },
    service: {
      start: `for v in $RELEASE $KEY; do [ ! -e "${home.directory}/$v" ] || exit 1; done; echo $RELEASE $KEY >runs; exec sleep 1000`,
    },
  });
  const applications = { web: application('web', 'key'), api: application('api', shared ? 'key' : 'token') };
  const inputs = {
    web: { default: 'w1' },
    api: { default: 'a1' },
    key: { secret: true },
    token: { secret: true, generate: true },
  };
  home.write(blueprint(applications, { inputs, machines: { 0: {} } }));
  return {
    home,
    deploy: (...pairs) => home.run('deploy', 'app.yaml', ...pairs.flatMap((pair) => ['--input', pair])),
    runs: async (name) => readIn(await home.unit(`${name}/0`), 'runs').trim(),
    key: async () => (await home.ok('secret', 'show', 'key')).stdout.trim(),
  };
}

test('a secret that fails is not kept, and one that worked goes back only on request', async () => {
  const { home, deploy, runs, key } = site();
  await deploy('key=first-key');
  home.write({ 'typo-key': '' });
  expect((await deploy('key=typo-key')).stderr).toContain('rolled back to revision 1');
  expect([await runs('web'), await key()]).toEqual(['w1 first-key', 'first-key']);
  expect((await deploy()).stderr).toContain('No changes.');

  await deploy('key=second-key', 'web=w2');
  const dryRun = await home.ok('rollback', '--dry-run');
  expect(dryRun.stdout).toMatch(/- env.RELEASE: w2\n\+ env.RELEASE: w1\n\nUnits that restart: web\/0\n/);
  expect(dryRun.stderr).toContain(
    'the secret "key" has changed since revision 1, and does not go back without --with-secrets',
  );
  expect(await runs('web')).toBe('w2 second-key');

  // A rollback that fails returns to what was running, with its secrets.
  home.write({ 'first-key': '' });
  expect((await home.run('rollback', '--with-secrets')).stderr).toMatch(
    /rollback failed: .* rolled back to revision 3\n$/,
  );
  expect([await runs('web'), await key()]).toEqual(['w2 second-key', 'second-key']);

  rmSync(join(home.directory, 'first-key'));
  expect((await home.ok('rollback', '--with-secrets')).stderr).toMatch(
    /Units that restart: web\/0.*"key" .* goes back too/s,
  );
  expect([await runs('web'), await key(), (await home.status()).revision]).toEqual(['w1 first-key', 'first-key', 1]);
});

test('the secret of a rollout that is paused, or of a deploy that is queued, goes back with it', async () => {
  const { home, deploy, runs, key } = site({ rollout: { 'on-failure': 'pause' } });
  await deploy('key=first-key');
  home.write({ 'typo-key': '' });
  expect((await deploy('key=typo-key')).stderr).toContain('the rollout is paused');
  await home.ok('rollback', '--application', 'web');
  expect([await runs('web'), await key()]).toEqual(['w1 first-key', 'first-key']);

  await deploy('web=w2');
  await home.ok('pause');
  await home.ok('deploy', 'app.yaml', '--input', 'key=queued-key', '--input', 'web=w3', '--detach');
  await home.ok('rollback', '--detach');
  await home.ok('resume');
  expect([await runs('web'), await key()]).toEqual(['w2 first-key', 'first-key']);
});

test('one application goes back, with the inputs that only it reads', async () => {
  const { home, deploy, runs } = site({ shared: true });
  await deploy('key=first-key');
  await deploy('web=w2', 'api=a2', 'key=second-key');
  await deploy('api=a3');
  expect((await home.run('rollback', '--application', 'wbe')).stderr).toContain(
    'has no application "wbe"; it has api, web',
  );
  expect((await home.run('rollback', '--application', 'web', '--with-secrets')).stderr).toContain('api uses it too');

  const { pid } = await home.unit('api/0');
  await home.ok('rollback', '--application', 'web');
  expect([await runs('web'), await runs('api')]).toEqual(['w1 second-key', 'a3 second-key']);
  expect((await home.unit('api/0')).pid).toBe(pid);
  expect((await deploy()).stderr).toContain('No changes.');
});

test('a deploy on the condition of a plan is refused once the deployment has changed', async () => {
  const home = sharedHome(blueprint({ web: { to: [0] } }, { machines: { 0: {} } }));
  await home.ok('deploy', 'app.yaml');
  const ask = async (route, body) => JSON.parse((await askController(home.path, 'POST', route, body)) ?? 'null');
  const text = JSON.stringify({
    name: 'app',
    machines: { 0: {} },
    applications: { web: { to: [0], env: { A: '1' } } },
  });
  const request = await ask('/blueprints/read', { text });
  const planId = async () => (await ask('/deployments/app/plan', request)).id;

  const stale = await planId();
  await home.ok('stop', 'web');
  expect(await ask('/deployments/app/deploy', { ...request, ifPlan: stale })).toBeNull();
  expect(await home.json('history')).toHaveLength(1);
  expect(await ask('/deployments/app/deploy', { ...request, ifPlan: await planId() })).toHaveProperty('operation');
});
