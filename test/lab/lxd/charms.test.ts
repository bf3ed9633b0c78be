// Charms in real containers.
import { once } from 'node:events';
import { createServer } from 'node:net';
import { expect, onTestFinished, test } from 'vitest';
import { newHome } from '../../support/home.ts';
import { newHosts } from '../hosts/support.ts';
import { IMAGE, startLxd } from './support.ts';

/** A container goes with its unit, so hooks tell the test itself of what they see. */
async function newJournal(address) {
  const lines = [];
  const server = createServer((socket) =>
    socket.once('data', (line) => {
      lines.push(line.toString().trim());
      socket.end('\n');
    }),
  );
  await once(server.listen(0, address), 'listening');
  onTestFinished(() => server.close());
  return {
    dispatch: (cases) => `#!/bin/bash -e
      exec 3<>/dev/tcp/${address}/${server.address().port}
      echo $JUJU_UNIT_NAME $JUJU_HOOK_NAME $JUJU_REMOTE_UNIT \${JUJU_DEPARTING_UNIT:+departing=$JUJU_DEPARTING_UNIT} >&3
      read <&3
      exec 3>&-
      case $JUJU_HOOK_NAME in ${cases} esac`,
    /** By unit, all since it was last called. */
    take() {
      const hooks = {};
      for (const line of lines.splice(0)) {
        const [unit, ...rest] = line.split(' ');
        hooks[unit] = [...(hooks[unit] ?? []), rest.join(' ')];
      }
      return hooks;
    },
  };
}

/** Says whether the user that it is sent has been granted. */
const DATABASE = `require('net').createServer((socket) => socket.once('data', (user) =>
  socket.end(require('fs').existsSync('users/' + user.toString().trim()) ? 'welcome\\n' : 'denied\\n'),
)).listen(5432, () => require('fs').writeFileSync('listening', ''));`;

const BUNDLE = `
machines: { 0: {}, 1: {}, 2: {} }
applications:
  meter: { charm: ../charms/meter, num_units: 3, to: ["lxd:0", "lxd:1", "lxd:2"] }
  db: { charm: ../charms/db, num_units: 1, to: [0] }
relations: [[meter, db]]`;

test('three units in lxd:0, lxd:1 and lxd:2 are repaired after remove-unit, and their database hears of it', async () => {
  const { network, hosts } = await newHosts({}, {}, {});
  await Promise.all(hosts.map(startLxd));
  const journal = await newJournal(`${network.subnet}.254`);
  const home = newHome({
    'hosts.yaml': JSON.stringify({
      type: 'ssh',
      user: 'root',
      hosts: hosts.map(({ address }) => ({ address })),
      'container-image': IMAGE,
    }),
    'bundle/bundle.yaml': BUNDLE,
    'charms/db/metadata.yaml': 'name: db\nprovides: { sql: sql }',
    'charms/db/database.cjs': DATABASE,
    'charms/db/dispatch': journal.dispatch(`
      start) mkdir users; setsid node database.cjs >/dev/null 2>&1 & until [ -e listening ]; do sleep 0.05; done;;
      sql-relation-joined) user=\${JUJU_REMOTE_UNIT/\\//-}; touch users/$user; relation-set $user=granted;;
      sql-relation-departed) user=\${JUJU_REMOTE_UNIT/\\//-}; rm users/$user; relation-set $user=;;`),
    'charms/meter/metadata.yaml': 'name: meter\nrequires: { db: sql }\npeers: { ring: ring }',
    'charms/meter/dispatch': journal.dispatch(`
      install) status-set blocked 'needs a database';;
      db-relation-changed)
        user=\${JUJU_UNIT_NAME/\\//-}
        [ -n "$(relation-get $user)" ] || exit 0
        exec 3<>/dev/tcp/$(relation-get private-address)/5432; echo $user >&3; read answer <&3
        status-set active $answer;;`),
  });
  const meters = async () =>
    Object.entries((await home.status()).applications.meter.units).map(
      ([name, { machine, state, message }]) => `${name} ${machine} ${state} ${message}`,
    );
  // How often data changes before a unit looks depends on timing.
  const comings = () =>
    Object.fromEntries(
      Object.entries(journal.take()).map(([unit, hooks]) => [
        unit,
        hooks.filter((hook) => !/relation-changed/.test(hook)),
      ]),
    );

  await home.ok('deploy', 'bundle', '--location', 'hosts.yaml');
  const others = ['meter/0 0/lxd/0 ready welcome', 'meter/2 2/lxd/0 ready welcome'];
  expect(await meters()).toEqual([others[0], 'meter/1 1/lxd/0 ready welcome', others[1]]);
  const joined = comings()['db/0'].filter((hook) => hook.includes('joined'));
  expect(joined.sort()).toEqual([0, 1, 2].map((number) => `sql-relation-joined meter/${number}`));

  await home.ok('remove-unit', 'meter/1', '--yes');
  const { 'meter/1': leaver, ...stayers } = comings();
  const peer = ['ring-relation-departed meter/1 departing=meter/1'];
  expect(stayers).toEqual({
    'db/0': ['sql-relation-departed meter/1 departing=meter/1'],
    'meter/0': peer,
    'meter/2': peer,
  });
  expect([...leaver.slice(0, 2), ...leaver.slice(2, 4).sort(), ...leaver.slice(4)]).toEqual([
    'db-relation-departed db/0 departing=meter/1',
    'db-relation-broken',
    'ring-relation-departed meter/0 departing=meter/1',
    'ring-relation-departed meter/2 departing=meter/1',
    'stop',
    'remove',
  ]);

  await home.ok('deploy', 'bundle');
  expect(await meters()).toEqual([...others, 'meter/3 1/lxd/1 ready welcome']);
  expect(comings()).toEqual({
    'db/0': ['sql-relation-joined meter/3'],
    'meter/0': ['ring-relation-joined meter/3'],
    'meter/2': ['ring-relation-joined meter/3'],
    'meter/3': [
      ...[
        'install',
        'db-relation-created',
        'ring-relation-created',
        'leader-settings-changed',
        'config-changed',
        'start',
      ],
      ...['db-relation-joined db/0', 'ring-relation-joined meter/0', 'ring-relation-joined meter/2'],
    ],
  });
  expect((await home.ok('exec', 'db/0', '--', 'ls users')).stdout).toBe('meter-0\nmeter-2\nmeter-3\n');
});
