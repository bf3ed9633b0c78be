import { readdirSync, readFileSync, statSync } from 'node:fs';
import { join, relative } from 'node:path';
import { gunzipSync } from 'node:zlib';
import { expect, test } from 'vitest';
import { blueprint, server } from '../deploy/support.ts';
import { kill, newHome, shareController } from '../support/home.ts';

const sharedHome = shareController();

const [OLD, NEW] = ['planted-0ld-s3cret', 'planted-new-s3cret'];

test('a planted secret is in no database, log, backup, command line or output', async () => {
  const leak = 'echo "it is $TOKEN"';
  const files = (last) => {
    const applications = {
      bystander: server(),
      consumer: {
        needs: { db: 'required' },
        env: { TOKEN: '{{ needs.db[0].exports.token }}' },
        hooks: { install: leak },
      },
      db: server({
        env: { TOKEN: '{{ inputs.token }}' },
        exports: { token: { command: 'echo "$TOKEN"' } },
        actions: { leak: `${leak}; exit 1` },
        hooks: { 'post-start': leak },
        service: { start: `${leak}; exec node server.cjs` },
        resources: [
          { file: 'token', content: 'token={{ inputs.token }}\n' },
          { exec: 'leak', command: `${leak}; ${last}` },
        ],
      }),
    };
    return blueprint(applications, { inputs: { token: { secret: true } }, relations: [['consumer:db', 'db:http']] });
  };
  const home = newHome({ ...files('true'), old: OLD, new: NEW });
  let printed = '';
  const run = async (...args) => {
    const { stdout, stderr } = await home.run(...args);
    printed += stdout + stderr;
    return stdout + stderr;
  };

  await run('deploy', 'app.yaml', '--input', 'token=@old');
  expect(await run('plan', 'app.yaml', '--input', 'token=@new')).toContain('+ inputs.token: (secret, version 2)');
  await run('deploy', 'app.yaml', '--input', 'token=@new', '--json');
  home.write(files('false'));
  expect(await run('deploy', 'app.yaml')).toContain('| it is ***');
  await kill((await home.unit('db/0')).pid);
  await expect.poll(() => home.unit('db/0')).toMatchObject({ state: 'ready', restarts: 1 });
  expect(await run('run', 'db', 'leak')).toContain('it is ***');
  expect(await run('exec', 'db', '--', 'cat', 'token')).toBe('token=***\n');
  expect(await run('logs')).toContain('consumer/0 | it is ***');
  for (const command of ['status', 'history', 'operations']) await run(command, '--json');
  for (const { id } of await home.json('operations')) await run('operations', id, '--json');
  await run('controller', 'backup', 'backup');

  const commandLines = home.processes().map(({ command }) => command);
  for (const text of [printed, gunzipSync(readFileSync(join(home.directory, 'backup'))), commandLines])
    expect(String(text)).not.toContain('planted');
  const holders = readdirSync(home.path, { recursive: true, withFileTypes: true })
    .filter((entry) => entry.isFile())
    .map(({ parentPath, name }) => join(parentPath, name))
    .filter((path) => readFileSync(path, 'latin1').includes('planted'));
  const { 'db/0': db, 'consumer/0': consumer } = await home.units();
  expect(holders).toContain(join(db.dir, 'token'));
  for (const path of holders) {
    expect(relative(home.path, path)).toMatch(
      new RegExp(`^machines/app-(${db.machine}|${consumer.machine})-.*(token|\\.jsonl?|\\.json\\.copy)$`),
    );
    expect(statSync(path).mode & 0o077).toBe(0);
  }

  expect((await home.ok('secret', 'show', 'token')).stdout).toBe(`${NEW}\n`);
  expect((await home.run('secret', 'show', 'other')).stderr).toContain('the deployment has token');
});

const INPUTS = { inputs: { token: { secret: true } } };

test('a secret is hidden in whatever form it takes, and closes whatever file it reaches', async () => {
  const web = {
    options: { shouted: '{{ inputs.token | upcase }}' },
    resources: [
      { file: 'escaped', content: '<{{ inputs.token | escape }}>\n' },
      { file: 'templated', template: 'file.liquid' },
      { concat: 'joined' },
      { 'concat::fragment': 'piece', target: 'joined', content: '{{ inputs.token | base64_encode }}\n' },
      { ini_setting: 'token', path: 'ini', setting: 'token', value: '{{ inputs.token | url_encode }}' },
      { file: 'size', content: '{{ inputs.token | size }}\n' },
    ],
  };
  const home = sharedHome({ ...blueprint({ web }, INPUTS), 'file.liquid': 'loud {{ options.shouted }}\n' });
  await home.ok('deploy', 'app.yaml', '--input', 'token=pass&"word');
  const { dir } = await home.unit('web/0');
  const files = ['escaped', 'templated', 'joined', 'ini', 'size'];
  expect(files.map((file) => statSync(join(dir, file)).mode & 0o777)).toEqual([0o600, 0o600, 0o600, 0o600, 0o644]);
  expect((await home.ok('exec', 'web', '--', 'cat', ...files)).stdout).toBe('<***>\nloud ***\n***\ntoken = ***\n10\n');
});

test('a secret that an export command prints reaches no command line, however far it is passed on', async () => {
  const files = (name) => {
    const applications = {
      db: server({
        env: { TOKEN: '{{ inputs.token | url_encode }}' },
        exports: { url: { command: 'echo "pg://u:$TOKEN@h"' }, port: { command: 'echo 5432' } },
      }),
      pool: server({
        needs: { db: 'required' },
        exports: { url: '{{ needs.db.first.exports.url | upcase }}', port: '{{ needs.db.first.exports.port }}' },
      }),
      web: {
        needs: { pool: 'required' },
        resources: [{ exec: 'note', command: ['touch', `{{ needs.pool.first.exports.${name} }}`] }],
      },
    };
    const relations = [
      ['pool:db', 'db:http'],
      ['web:pool', 'pool:http'],
    ];
    return blueprint(applications, { ...INPUTS, relations });
  };
  const home = sharedHome(files('port'));
  await home.ok('deploy', 'app.yaml', '--input', 'token=planted&secret');
  const { dir } = await home.unit('web/0');
  home.write(files('url'));
  const { stdout, stderr } = await home.run('deploy', 'app.yaml');
  expect(stdout + stderr).toContain('"command" of resources[0] (exec): anyone on the host could read its secret');
  expect(stdout + stderr).not.toMatch(/planted/i);
  expect(readdirSync(dir)).toEqual(['5432']);
});

test("a secret of short lines is in no failed step's output, nor in what is stored of that", async () => {
  const web = { env: { TOKEN: '{{ inputs.token }}' }, hooks: { install: 'echo "it is $TOKEN"; exit 1' } };
  const home = sharedHome({ ...blueprint({ web }, INPUTS), token: 'Z~1\nZ~2\r\nZ~3' });
  const { stdout, stderr } = await home.run('deploy', 'app.yaml', '--input', 'token=@token');
  expect(stdout + stderr).toContain('| it is ***');
  const holders = readdirSync(home.path, { recursive: true, withFileTypes: true })
    .filter(({ name }) => /^billet\.db|\.(json|log)$/.test(name))
    .filter(({ parentPath, name }) => /Z~2(\r|\\r|")/.test(readFileSync(join(parentPath, name), 'latin1')));
  expect(holders.map(({ name }) => name).sort()).toEqual(['masked.json', 'orders.json']);
});
