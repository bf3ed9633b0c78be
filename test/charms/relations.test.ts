import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { gunzipSync } from 'node:zlib';
import Database from 'libsql';
import { expect } from 'vitest';
import { cutOff } from '../deploy/support.ts';
import { kill, shareController } from '../support/home.ts';
import { newCharmHome, test } from './support.ts';

const sharedHome = shareController();

const about = (endpoint, lines) => lines.filter((line) => line.startsWith(`${endpoint}-relation-`));

test('relations carry unit and application data, and end on both sides', async () => {
  const home = newCharmHome(sharedHome);
  home.charm('db', {
    provides: { sql: 'pgsql' },
    on: {
      'sql-relation-created': 'relation-set --app host=$(unit-get private-address)',
      'sql-relation-changed': 'user=$(relation-get user); [ -z "$user" ] || relation-set "grant-$user=yes"',
      'sql-relation-departed': 'note "was $(relation-get user), left: $(relation-list | xargs)"',
    },
  });
  home.charm('web', {
    requires: { db: { interface: 'pgsql' } },
    peers: { ring: 'ring' },
    on: {
      install: 'status-set blocked "needs a database"',
      'leader-elected': 'leader-set "led-by=$(leader-get led-by) $JUJU_UNIT_NAME"',
      remove: '[ $(is-leader) = False ] || leader-set last=words',
      'db-relation-joined': 'relation-set user=u${JUJU_UNIT_NAME#*/}',
      'db-relation-changed': `if [ "$(relation-get grant-u\${JUJU_UNIT_NAME#*/} db/0)" = yes ]; then
        status-set active "using $(relation-get --app host db)"; fi`,
      'db-relation-broken': 'status-set blocked "lost its database, and has [$(relation-ids db)]"',
    },
  });
  home.bundle({ web: { num_units: 2, to: [0, 'new'] }, db: {} }, [['web', 'db']]);
  await home.ok('deploy', 'bundle.yaml');
  const { relations, applications } = await home.status();
  expect(relations).toEqual([['web:db', 'db:sql']]);
  const using = { state: 'ready', message: `using ${applications.db.units['db/0'].address}` };
  expect(applications.web.units).toMatchObject({ 'web/0': { ...using, leader: true }, 'web/1': using });
  const first = home.news('web/1');
  const start = ['install', 'db-relation-created', 'ring-relation-created', 'leader-settings-changed'];
  expect(first.slice(0, 4)).toEqual(start);
  expect(about('ring', first).slice(1)).toEqual(['ring-relation-joined web/0', 'ring-relation-changed web/0']);
  expect(first[first.indexOf('db-relation-joined db/0') + 1]).toBe('db-relation-changed db/0');
  expect(first).toContain('db-relation-changed');
  for (const unit of ['web/0', 'db/0']) home.news(unit);

  // Every peer hears of the application's data, and only the others of a unit's.
  await home.inHook('web/0', 'id=$(relation-ids ring); relation-set -r $id --app a=1; relation-set -r $id b=2');
  for (const unit of ['web/0', 'web/1'])
    await expect.poll(() => home.journal(unit).at(-1)).toBe('ring-relation-changed');
  expect(home.news('web/1')).toEqual(['ring-relation-changed web/0', 'ring-relation-changed']);
  expect(home.news('web/0')).toEqual(['ring-relation-changed']);
  expect(
    await home.inHook(
      'web/1',
      `is-leader; relation-get -r $(relation-ids ring) --app a web
      for call in 'leader-set a=1' "relation-set -r $(relation-ids ring) --app a=2" "relation-get -r $(relation-ids db) --app - web"
      do $call 2>&1 | cut -d: -f1; done`,
    ),
  ).toBe(`False\n1\n${'ERROR permission denied\n'.repeat(3)}`);

  await home.ok('remove-unit', 'web/0', '--yes');
  expect(home.news('web/0')).toEqual([
    'db-relation-departed db/0 departing=web/0',
    'db-relation-broken',
    'ring-relation-departed web/1 departing=web/0',
    'stop',
    'remove',
  ]);
  expect(home.news('db/0')).toEqual(['sql-relation-departed web/0 departing=web/0', 'was u0, left: web/1']);
  // It may hear of the old leader's last words before it takes over, or find them afterwards.
  const heard = home.news('web/1').filter((line) => line !== 'leader-settings-changed');
  expect(heard.sort()).toEqual(['leader-elected', 'ring-relation-departed web/0 departing=web/0']);
  expect(
    await home.inHook('web/1', 'leader-get led-by; leader-get last; relation-get -r $(relation-ids ring) --app a'),
  ).toBe(' web/0 web/1\nwords\n1\n');

  await home.ok('remove-application', 'db', '--yes');
  expect(home.news('web/1')).toEqual(['db-relation-departed db/0 departing=db/0', 'db-relation-broken']);
  expect(await home.unit('web/1')).toMatchObject({ state: 'waiting', message: 'lost its database, and has []' });
});

test('a leader that has been lost for five minutes is replaced, and follows once it is back', async () => {
  const home = newCharmHome(sharedHome);
  home.charm('web', { on: { 'leader-elected': 'leader-set leader=$JUJU_UNIT_NAME' } });
  home.bundle({ web: { num_units: 2, to: [0, 'new'] } });
  await home.ok('deploy', 'bundle.yaml');
  const reconnect = await cutOff(home, '0');
  await expect.poll(() => home.unit('web/0')).toMatchObject({ state: 'lost', leader: true });

  // Five minutes cannot be had here, so the store is made to remember them.
  await home.ok('controller', 'stop');
  const store = new Database(join(home.path, 'controller/billet.db'));
  store.exec(
    `UPDATE machines SET record = json_set(record, '$.lastError.since', ${Date.now() - 300_000}) WHERE id = '0'`,
  );
  store.close();
  await home.status();
  await expect.poll(() => home.journal('web/1').at(-1)).toBe('leader-elected');
  reconnect();
  // This only hastens the next try at the machine.
  await home.run('deploy', 'bundle.yaml');
  await expect.poll(() => home.inHook('web/0', 'is-leader; leader-get leader')).toBe('False\nweb/1\n');
});

test('a subordinate has a unit beside each of its principals, and sees only that one', async () => {
  const home = newCharmHome(sharedHome);
  home.charm('web');
  home.charm('logs', {
    subordinate: true,
    requires: { host: { interface: 'juju-info', scope: 'container' } },
    on: {
      'host-relation-changed':
        'status-set active "$JUJU_PRINCIPAL_UNIT: $(relation-ids host | wc -l) $(relation-list)"',
    },
  });
  const applications = { web: { num_units: 2 }, base: { charm: 'ubuntu', to: ['new'] }, logs: { num_units: 0 } };
  const logs = async () =>
    Object.values((await home.status()).applications.logs.units)
      .map(({ principal, machine, message }) => `${principal} on ${machine}, ${message}`)
      .sort();
  home.bundle(applications, [
    ['logs', 'web'],
    ['base', 'logs'],
  ]);
  await home.ok('deploy', 'bundle.yaml');
  expect(await logs()).toEqual([
    'base/0 on 1, base/0: 1 base/0',
    'web/0 on 0, web/0: 1 web/0',
    'web/1 on 0, web/1: 1 web/1',
  ]);
  expect(await home.json('plan', 'bundle.yaml', '--prune')).toMatchObject({ changes: [] });
  home.write({ 'status.json': JSON.stringify(await home.status()) });
  expect(await home.json('plan', 'bundle.yaml', '--prune', '--against', 'status.json')).toMatchObject({ changes: [] });
  expect((await home.run('add-unit', 'logs')).stderr).toContain('a subordinate has one beside each unit');
  expect((await home.run('remove-unit', 'logs/0', '--yes')).stderr).toContain('it is a subordinate');

  await home.ok('remove-unit', 'web/0', '--yes');
  expect(await logs()).toHaveLength(2);
  home.bundle(applications, [['logs', 'web']]);
  await home.ok('deploy', 'bundle.yaml', '--prune', '--yes');
  expect(await logs()).toEqual(['web/1 on 0, web/1: 1 web/1', 'web/2 on 0, web/2: 1 web/2']);
  await home.ok('remove-application', 'logs', '--yes');
  expect(Object.keys(await home.units())).toEqual(['base/0', 'web/1', 'web/2']);
  expect(home.journal('logs/3').slice(-3)).toEqual(['host-relation-broken', 'stop', 'remove']);
});

test('a secret is granted, revised, expired and revoked, and is in no log or record', async () => {
  const home = newCharmHome(sharedHome);
  home.charm('db', {
    provides: { sql: 'pgsql' },
    on: {
      'sql-relation-joined': `id=$(secret-add --label login password=first-word)
        secret-grant $id; relation-set --app login=$id token=plain-word`,
      'secret-remove':
        'note $JUJU_SECRET_LABEL $JUJU_SECRET_REVISION; secret-remove $JUJU_SECRET_ID --revision $JUJU_SECRET_REVISION',
      'secret-expired': 'note $JUJU_SECRET_LABEL $JUJU_SECRET_REVISION',
    },
  });
  home.charm('web', {
    requires: { db: 'pgsql' },
    on: {
      'db-relation-changed': `id=$(relation-get --app login); [ -z "$id" ] || juju-log got $(secret-get $id --label mine password)`,
      'secret-changed': `note $JUJU_SECRET_LABEL $(for how in '' --peek '' --refresh ''; do secret-get --label mine $how password; done)`,
    },
  });
  home.bundle({ web: {}, db: {} }, [['web', 'db']]);
  await home.ok('deploy', 'bundle.yaml');
  expect((await home.ok('logs', 'web/0')).stdout).toContain('INFO got ***');

  await home.inHook('db/0', 'secret-set $(secret-ids) password=draft; secret-set $(secret-ids) password=second-word');
  await expect.poll(() => home.journal('db/0').slice(-2)).toEqual(['secret-remove', 'login 1']);
  expect(home.journal('web/0').slice(-2)).toEqual([
    'secret-changed',
    'mine first-word second-word first-word second-word second-word',
  ]);
  await home.inHook(
    'db/0',
    'secret-set $(secret-ids) --expire 1s; secret-revoke --relation $(relation-ids sql) $(secret-ids)',
  );
  await expect.poll(() => home.journal('db/0').slice(-2)).toEqual(['secret-expired', 'login 2']);
  await expect
    .poll(async () => (await home.run('exec', 'web/0', '--', 'secret-get --label mine')).stderr)
    .toContain('not found');

  await home.ok('controller', 'backup', 'backup');
  const stored = gunzipSync(readFileSync(join(home.directory, 'backup'))).toString();
  expect(stored).toContain('web/0');
  expect(stored).not.toMatch(/(first|second|plain)-word/);
});

test('a secret stays hidden in what is kept of an action, and under a new agent', async () => {
  const home = newCharmHome(sharedHome);
  home.charm('db', {
    actions: { tell: {} },
    on: {
      install: `juju-log "made @it's-mine"; status-set active "use @it's-mine"; secret-add --label pw word="@it's-mine"`,
      tell: 'action-set password=$(secret-get --label pw word)',
    },
  });
  home.bundle({ db: {} });
  await home.ok('deploy', 'bundle.yaml');
  const { stdout, stderr } = await home.ok('run', 'db/0', 'tell', '--json');
  expect(stderr).toContain("password: '@it''s-mine'");
  expect(stdout).toContain("password: '***'");

  const { pid } = (await home.status()).machines[0].agent;
  await home.ok('controller', 'stop');
  await kill(pid);
  await home.ok('deploy', 'bundle.yaml');
  expect((await home.ok('logs', 'db/0')).stdout).toContain('INFO made ***');
  expect(await home.unit('db/0')).toMatchObject({ message: 'use ***' });
});
