// Each directory here holds what a release offered and stored. None is ever edited.
import { readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { gzipSync } from 'node:zlib';
import Database from 'libsql';
import { describe, expect, test } from 'vitest';
import { ROOT } from '../support/billet.ts';
import { attempt, newHome } from '../support/home.ts';

const HERE = join(ROOT, 'test/released');
const RELEASES = readdirSync(HERE).filter((name) => /^\d/.test(name));

describe.for(RELEASES)('release %s', (release) => {
  const read = (name, { directory }) =>
    readFileSync(join(HERE, release, name), 'utf8').replaceAll('@FOLDER@', directory);

  /** Its machine as after a reboot, and its secrets key. */
  function oldHome() {
    const home = newHome();
    const files = JSON.parse(read('files.json', home));
    home.write(files);
    const served = join(
      home.directory,
      Object.keys(files).find((name) => name.endsWith('/served')),
    );
    rmSync(served);
    return { home, served };
  }

  async function expectWhole(home, served) {
    const serving = () => attempt(() => readFileSync(served, 'utf8'));
    await home.status();
    await expect.poll(serving).toBe('opensesame second\n');
    await expect.poll(async () => (await home.unit('web/0')).state).toBe('ready');
    expect((await home.ok('secret', 'show', 'password')).stdout).toBe('opensesame\n');
    expect(await home.json('token', 'list')).toMatchObject([{ name: 'ci', role: 'operator' }]);
    expect((await home.operations()).map(({ summary }) => summary)).toEqual(
      expect.arrayContaining(['deploy revision 1', 'deploy revision 2']),
    );
    // The release did not count the install hook among the causes of a restart.
    const { pid } = await home.unit('web/0');
    const state = Object.keys(JSON.parse(read('files.json', home))).find((name) => name.endsWith('/orders.json'));
    const keyIn = (text) => JSON.parse(text).state.spec.restartKey;
    const keyBefore = keyIn(JSON.parse(read('files.json', home))[state]);
    if (release === '0.1.0')
      await expect.poll(() => keyIn(readFileSync(join(home.directory, state), 'utf8'))).not.toBe(keyBefore);
    expect(await home.unit('web/0')).toMatchObject({ pid, state: 'ready', message: '' });
    await home.ok('rollback');
    await expect.poll(serving).toBe('opensesame first\n');
    expect(readFileSync(join(served, '../trace'), 'utf8')).toBe('installed\n');
  }

  test("its database and its agent's state open whole", async () => {
    const { home, served } = oldHome();
    const db = new Database(join(home.path, 'controller/billet.db'));
    db.exec(read('database.sql', home));
    db.close();
    await expectWhole(home, served);
  });

  test('a deploy that drops its file removes that, and nothing else', async () => {
    const { home, served } = oldHome();
    writeFileSync(join(home.directory, 'backup'), gzipSync(read('backup.ndjson', home)));
    await home.ok('controller', 'restore', 'backup');
    const web = { service: { start: 'echo up; exec sleep 100000', ready: { log: 'up' } } };
    home.write({ 'shop.yaml': JSON.stringify({ name: 'shop', applications: { web } }) });
    await home.ok('deploy', 'shop.yaml');
    expect(readdirSync(join(served, '..')).filter((name) => name !== 'served')).toEqual(['trace']);
  });

  test('its backup restores whole', async () => {
    const { home, served } = oldHome();
    writeFileSync(join(home.directory, 'backup'), gzipSync(read('backup.ndjson', home)));
    await home.ok('controller', 'restore', 'backup');
    await expectWhole(home, served);
  });
});
