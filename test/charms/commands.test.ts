import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { zipSync } from 'fflate';
import { expect } from 'vitest';
import { shareController } from '../support/home.ts';
import { newCharmHome, test } from './support.ts';

const sharedHome = shareController();

/** Each is shell code, and what it prints on either stream. They run in order, in one hook's context. */
const CALLS = [
  ['config-get', "count: 3\nloud: false\nratio: 0.5\ntitle: '1.10'"],
  ['config-get --all --format=json', '{"title":"1.10","count":3,"loud":false,"ratio":0.5,"unset":null}'],
  ['config-get loud; config-get title; config-get unset; config-get --format json unset', 'False\n1.10\nnull'],
  ['is-leader; is-leader --format=json', 'True\ntrue'],
  ['status-set --application=False waiting -- "-a b"; status-get', 'waiting'],
  ['status-get --include-data --format=json', '{"status":"waiting","message":"-a b","status-data":{}}'],
  [
    'status-set --application=True blocked no; status-get --application --format=json',
    '{"application-status":{"status":"blocked","units":{"web/0":{"status":"waiting"}}}}',
  ],
  ['status-set happy; echo $?', 'ERROR invalid status "happy"; use maintenance, blocked, waiting, active\n2'],
  ['leader-set a=1 b=x=y c=3; leader-set c=; leader-get --format=json -; leader-get b', '{"a":"1","b":"x=y"}\nx=y'],
  ['echo "{a: 1.50, b: c, __proto__: d}" | state-set --file -; state-delete b; state-get', "__proto__: d\na: '1.50'"],
  [
    'state-get --strict b; state-set --file gone',
    'ERROR "b" not found\nERROR cannot read gone: No such file or directory',
  ],
  [
    'relation-ids db; relation-ids none --format=json; relation-list -r db:0; relation-list -r0 --app',
    'db:0\n[]\ndb/0\ndb',
  ],
  [
    `cd hooks; printf 'a: "é\\\\nb"\\nprivate-address: null\\negress-subnets:\\n' >data
    relation-set -r 0 --file data ingress-address=; relation-get -r 0 --format=json - web/0; cd ..`,
    '{"a":"é\\nb"}',
  ],
  [
    'head -c 300000 /dev/zero | tr "\\0" a | sed "s/^/big: /" | state-set --file /dev/stdin; state-get big | wc -c',
    '300001',
  ],
  [
    'relation-get -r 0 private-address db/0; relation-get -r 0 - db/7; echo $?',
    'ADDRESS\nERROR cannot read settings for unit "db/7": settings not found\n2',
  ],
  [
    'relation-list -r 9; relation-list',
    'ERROR invalid value "9" for option -r: relation not found\nERROR no relation id specified',
  ],
  [
    'relation-set --help | grep -c -e --file; relation-list --colour',
    '1\nERROR option provided but not defined: --colour',
  ],
  ['relation-model-get -r 0 | grep -c "^uuid: $JUJU_MODEL_UUID$"', '1'],
  [
    'goal-state --format=json | sed \'s/,"since":"[-0-9T:]*Z"//g\'',
    '{"units":{"web/0":{"status":"active"}},"relations":{"db":{"db":{"status":"joined"},"db/0":{"status":"active"}}}}',
  ],
  ['unit-get public-address; network-get --primary-address db', 'ADDRESS\nADDRESS'],
  [
    'network-get db -r 0 --format=json',
    '{"bind-addresses":[{"interface-name":"lo","mac-address":"00:00:00:00:00:00","addresses":[{"hostname":"","value":"ADDRESS","address":"ADDRESS","cidr":"127.0.0.0/8"}]}],"ingress-addresses":["ADDRESS"],"egress-subnets":["ADDRESS/32"]}',
  ],
  [
    'open-port 443; open-port 53-54/UDP --endpoints db; open-port 80; close-port 80/tcp; opened-ports; opened-ports --endpoints',
    '53-54/udp\n443/tcp\n53-54/udp (db)\n443/tcp (*)',
  ],
  ['open-port 70000', 'ERROR expected PORT[-PORT][/tcp or /udp] or icmp, not "70000"'],
  [
    `printf b >key; id=$(secret-add --owner unit --label mine --rotate daily one#file=key two#base64=Yw==)
    secret-get $id; secret-get --label mine one#base64; secret-info-get --label mine | grep -e owner -e rotation -e revision`,
    'one: b\ntwo: c\nYg==\n  owner: unit\n  revision: 1\n  rotation: daily',
  ],
  [
    'secret-add --label mine one=a; secret-add a=b',
    'ERROR secret with label "mine" already exists\nERROR key "a" not valid: use three or more lower-case letters, digits and "-"',
  ],
  ['secret-set $id --expire 2160h; secret-info-get $id | grep -c expiry', '1'],
  ['secret-remove $id; secret-ids --format=json; secret-get $id 2>&1 | grep -c "not found"', '[]\n1'],
  [
    `printf '\\377\\0\\376' >bytes; id=$(secret-add --owner unit one#file=bytes two#base64=/wD+gA==)
    secret-get $id one | od -An -tx1; secret-get $id two#base64 | tr / _; secret-get $id --format=json | tr / _
    secret-get $id one --format=json; secret-set $id one=a; secret-get $id; secret-remove $id`,
    ` ff 00 fe 0a
_wD+gA==
{"one#base64":"_wD+","two#base64":"_wD+gA=="}
ERROR the value is not UTF-8, so JSON cannot hold it; ask for KEY#base64
one: a`,
  ],
  ['secret-add --owner unit one#base64=a,b', 'ERROR the value of "one#base64" is not base64'],
  ['resource-get page', 'ERROR resource "page" not found; give its path under "resources" in the bundle'],
  ['action-get; storage-list --format=json', 'ERROR not running an action\n[]'],
  ['storage-add data=1; echo $?', 'ERROR billet does not support storage-add: it attaches no volumes\n1'],
  ['JUJU_CONTEXT_ID=old is-leader', 'ERROR cannot run is-leader: the hook that it belongs to has ended'],
  [
    'echo $JUJU_UNIT_NAME $JUJU_MODEL_NAME $JUJU_MACHINE_ID $JUJU_VERSION; [ "$PWD" = "$CHARM_DIR" ] && echo here',
    'web/0 bundle 0 3.6.0\nhere',
  ],
];

const FILE = 0o100644;
const LINK = 0o120777;

function zip(members) {
  const entry = ([text, mode = FILE]) => [Buffer.from(text), { os: 3, attrs: mode << 16 }];
  return zipSync(Object.fromEntries(Object.entries(members).map(([name, member]) => [name, entry([member].flat())])));
}

test('a packed charm with hooks/ and actions/ gets the answers that Juju gives', async () => {
  const home = newCharmHome(sharedHome);
  const options = {
    title: { type: 'string' },
    count: { type: 'int', default: 1 },
    loud: { type: 'boolean', default: false },
    ratio: { type: 'float', default: 0.5 },
    unset: { type: 'string' },
  };
  const params = {
    to: { type: 'string' },
    copies: { type: 'integer', default: 1, minimum: 1 },
    pack: { type: 'object', properties: { fast: { type: 'boolean' }, kind: { enum: ['gz', 'xz'], default: 'gz' } } },
  };
  home.charm('store/db', { provides: { sql: 'pgsql' } });
  home.write({
    'store/web_ubuntu-22.04-amd64.charm': zip({
      'metadata.yaml': JSON.stringify({ name: 'web', requires: { db: 'pgsql' } }),
      'config.yaml': JSON.stringify({ options }),
      'actions.yaml': JSON.stringify({ backup: { params, required: ['to'], additionalProperties: false } }),
      'hooks/all':
        '#!/bin/sh\necho "${0##*/} $JUJU_HOOK_NAME $JUJU_RELATION $JUJU_RELATION_ID $JUJU_REMOTE_APP" >>ran\n',
      'hooks/install': ['all', LINK],
      'hooks/db-relation-joined': ['all', LINK],
      'actions/backup': `#!/bin/sh -e
        action-log "writing to $(action-get to)"
        action-set params="$(action-get --format=json)" file.fast=$(action-get pack.fast) file.by=$JUJU_ACTION_NAME
        [ "$(action-get to)" != /full ] || action-fail no room`,
    }),
    'bundle.yaml': `
      machines: { 0: {} }
      applications:
        web: { charm: "cs:~owner/jammy/web-12", num_units: 1, to: [0], options: { title: 1.10, count: "3" } }
        db: { charm: "ch:db", num_units: 1, to: [0] }
      relations: [[web, db]]`,
  });
  await home.ok('deploy', 'bundle.yaml', '--charms', 'store');
  const { address, dir } = await home.unit('web/0');
  expect(readFileSync(join(dir, 'charm/ran'), 'utf8')).toBe(
    'install install   \ndb-relation-joined db-relation-joined db db:0 db\n',
  );

  const printed = await home.inHook('web/0', `set +e; exec 2>&1\n${CALLS.map(([code]) => code).join('\necho ---\n')}`);
  const answers = printed.replaceAll(address, 'ADDRESS').split('---\n');
  expect(CALLS.map(([code], index) => [code, answers[index]?.trimEnd()])).toEqual(CALLS);

  expect(await home.ok('run', 'web/0', 'backup', 'to=12', 'pack.fast=true')).toMatchObject({
    stdout: `file:\n  by: backup\n  fast: 'True'\nparams: '{"copies":1,"to":"12","pack":{"kind":"gz","fast":true}}'\n`,
    stderr: expect.stringContaining('writing to 12\n'),
  });
  const failed = await home.run('run', 'web/0', 'backup', 'to=/full');
  expect(failed).toMatchObject({ code: 1, stderr: expect.stringContaining('unit web/0: no room') });
  expect((await home.run('run', 'web/0', 'backup')).stderr).toContain(
    'cannot run backup: it needs a value; add to=VALUE',
  );

  home.write({ 'bundle.yaml': 'applications: { db: { charm: ubuntu, num_units: 1 } }' });
  expect((await home.run('deploy', 'bundle.yaml')).stderr).toContain(
    "cannot turn db from a charm into one of billet's own",
  );
});

test('an archive writes nothing outside its directory', async () => {
  const home = newCharmHome(sharedHome);
  const metadata = { 'metadata.yaml': 'name: web' };
  home.bundle({ web: { charm: './web.charm' } });
  home.write({ 'web.charm': zip({ ...metadata, '../../escaped': '' }), 'outside/kept': '' });
  expect((await home.run('deploy', 'bundle.yaml')).stderr).toContain('its member "../../escaped" leads out');

  home.write({ 'web.charm': zip({ ...metadata, way: [join(home.directory, 'outside'), LINK], 'way/kept': 'spoilt' }) });
  expect((await home.run('deploy', 'bundle.yaml')).stderr).toContain(
    'its member "way/kept" goes through the link "way"',
  );
  expect(readFileSync(join(home.directory, 'outside/kept'), 'utf8')).toBe('');
});
