import { readdirSync, readFileSync, statSync } from 'node:fs';
import { join, relative } from 'node:path';
import { gunzipSync } from 'node:zlib';
import { expect, test } from 'vitest';
import { Mask } from '../../src/system/mask.ts';
import { blueprint, server } from '../deploy/support.ts';
import { kill, newHome } from '../support/home.ts';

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
  for (const text of [printed, gunzipSync(readFileSync(join(home.folder, 'backup'))), commandLines])
    expect(String(text)).not.toContain('planted');
  const holders = readdirSync(home.path, { recursive: true, withFileTypes: true })
    .filter((entry) => entry.isFile())
    .map(({ parentPath, name }) => join(parentPath, name))
    .filter((path) => readFileSync(path, 'latin1').includes('planted'));
  const { 'db/0': db, 'consumer/0': consumer } = await home.units();
  expect(holders).toContain(join(db.dir, 'token'));
  for (const path of holders) {
    expect(relative(home.path, path)).toMatch(
      new RegExp(`^machines/app-(${db.machine}|${consumer.machine})-.*(token|\\.jsonl?)$`),
    );
    expect(statSync(path).mode & 0o077).toBe(0);
  }

  expect((await home.ok('secret', 'show', 'token')).stdout).toBe(`${NEW}\n`);
  expect((await home.run('secret', 'show', 'other')).stderr).toContain('the deployment has token');
});

test('a secret that a filter has reshaped is still hidden, and closes its file', async () => {
  const filters = ['strip', 'url_encode', 'base64_encode', 'json'];
  const resources = filters.map((filter) => ({ file: filter, content: `{{ inputs.token | ${filter} }}` }));
  const home = newHome(blueprint({ web: { resources } }, { inputs: { token: { secret: true } } }));
  await home.ok('deploy', 'app.yaml', '--input', 'token= pass/"word ');
  const { dir } = await home.unit('web/0');
  expect(filters.map((file) => statSync(join(dir, file)).mode & 0o777)).toEqual(filters.map(() => 0o600));
  expect((await home.ok('exec', 'web', '--', 'cat', ...filters)).stdout).toMatch(/^[*" ]+$/);
});

test('a secret is hidden wherever a stream is cut, and each line of a long one is', () => {
  const mask = new Mask();
  mask.add(['aab-secret', 'a first line of some key\nand its second long line\n']);
  const text = 'aaab-secret, then: and its second long line; aab';
  for (let cut = 0; cut <= text.length; cut++) {
    const stream = mask.stream();
    expect(stream.push(text.slice(0, cut)) + stream.push(text.slice(cut)) + stream.flush()).toBe(
      'a***, then: ***; aab',
    );
  }
});
