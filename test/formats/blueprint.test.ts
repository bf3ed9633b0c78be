import { createHash } from 'node:crypto';
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { ROOT } from '../support/billet.ts';
import { definition, errors, read, web } from './support.ts';

const SECRET = 'inputs: { key: { secret: true, generate: true } }';

describe('an application', () => {
  test('has its defaults written out', async () => {
    const { applications, location } = await read(web('service: { start: ./run }'));
    expect(location).toEqual({ type: 'local' });
    expect(applications.web).toMatchObject({ units: 1, to: [], constraints: '', protect: false });
    expect(applications.web.definition.workload).toMatchObject({
      repairEvery: 300_000,
      service: {
        start: './run',
        stopTimeout: 10_000,
        ready: { timeout: 300_000 },
        locator: { kind: 'auto' },
        restart: { max: 5, window: 600_000 },
      },
    });
  });

  test('has every key read', async () => {
    const { ports, expose, workload } = await definition(`
      user: app
      ports: { http: 8080, admin: "9090" }
      expose: http
      repair: off
      exports: { version: 2, token: { command: cat token } }
      service:
        start: [node, "{{ unit.dir }}/a.js"]
        stop-timeout: 1m30s
        ready: { http: /up, port: admin, status: 204, headers: { Host: a.example }, timeout: 20 }
        alive: { log: ^ok, file: out.log, every: 500ms }
        locator: { pidfile: run.pid }
      hooks: { install: ./install, remove: { run: [rm, a], timeout: 2h } }
      actions:
        backup: { run: ./backup, params: { to: { default: /srv }, tag: }, timeout: 1d }
        tidy: { run: ./tidy, schedule: 0 3 * * mon }
      metrics: { queue: { command: ./count, every: 10s } }
    `);
    expect(ports).toEqual([
      { name: 'http', port: 8080 },
      { name: 'admin', port: 9090 },
    ]);
    expect(expose).toEqual(['http']);
    expect(workload).toMatchObject({
      user: 'app',
      repairEvery: 0,
      exports: { version: { kind: 'value', value: 2 }, token: { kind: 'command', command: 'cat token' } },
      service: {
        start: ['node', { $template: '{{ unit.dir }}/a.js' }],
        stopTimeout: 90_000,
        ready: {
          probe: { kind: 'http', port: 'admin', path: '/up', status: [204], headers: { Host: 'a.example' } },
          timeout: 20_000,
        },
        alive: { probe: { kind: 'log', pattern: '^ok', file: 'out.log' }, every: 500, failures: 3 },
        locator: { kind: 'pidfile', path: 'run.pid' },
      },
      hooks: { install: { run: './install', timeout: 600_000 }, remove: { run: ['rm', 'a'], timeout: 7_200_000 } },
      actions: {
        backup: { params: { to: { default: '/srv' }, tag: {} }, timeout: 86_400_000 },
        tidy: { schedule: '0 3 * * mon' },
      },
      metrics: { queue: { kind: 'command', command: './count', every: 10_000 } },
    });
  });

  test('counts its units from "to", which may come from an input', async () => {
    const text = web('to: "{{ inputs.places }}"', 'inputs: { places: { default: [new] } }');
    expect((await read(text, { input: ['places=[new, lxd]'] })).applications.web).toMatchObject({
      units: 2,
      to: [{ kind: 'new' }, { kind: 'new', container: 'lxd' }],
    });
    expect((await read(web('to: all'))).applications.web).toMatchObject({ units: 0, to: 'all' });
  });

  test.each([
    ['unitz: 2', '3:5: unknown key "unitz"; did you mean "units"?'],
    ['num_units: 2\nports: {}', '3:5: "num_units" belongs in a Juju bundle; in a blueprint, write "units"'],
    ['units: two', '3:12: "units" must be a whole number from 0 to 100000, not "two"'],
    ['rollout: { batch: 0 }', '3:23: "batch" must be'],
    ['rollout: { after: [wbe] }', '3:24: unknown application "wbe"'],
    ['rollout: { after: web }', '3:23: rollouts wait for each other in a cycle'],
    ['scale: { min: 1 }', '3:12: "scale" needs "max", "metric", "above", "below"'],
    ['scale: { max: 2, metric: load, above: 2, below: 1 }', '3:30: unknown metric "load"'],
    ['to: [7]', '3:10: cannot place web on "7": unknown machine "7"'],
    ['to: [lxd: 0]', '3:10: a placement must be text'],
    ['to: [zone=a]', '3:10: cannot read the placement "zone=a"'],
    ['to: [web/0]', '3:10: the placements form a cycle, web -> web'],
    ['units: 1\nto: [new, new]', '4:15: web has more placements (2) than units (1)'],
    ['units: 2\nto: all', '3:12: "units" cannot go with "to: all"'],
    ['constraints: memory=4G', '3:18: cannot read the constraint "memory=4G"'],
    ['ports: { http: 0 }', '3:20: "http" must be a port from 1 to 65535, not "0"'],
    ['ports: { a: 80, b: 80 }', '3:24: port 80 is already named "a"'],
    ['ports: { ../a: 80 }', '3:14: cannot use the name "../a"'],
    ['expose: [http]', '3:14: unknown port "http"'],
    ['env: { A-B: c }', '3:12: cannot use the name "A-B"'],
    ['needs: { db: required }', '3:14: web needs "db", which has no relation'],
    ['service: { stop: a }', '3:14: a service needs a "start" command'],
    ['service: { strat: a }', '3:16: unknown key "strat"; did you mean "start"?'],
    ['service: { start: [] }', '3:23: the command is empty'],
    ['service: { start: a, ready: { http: / } }', '3:41: an http probe has no port to ask'],
    ['service: { start: a, ready: { log: a, command: b } }', '3:43: "command" cannot go with "log"'],
    ['service: { start: a, ready: { log: "(" } }', '3:40: cannot read the regular expression "("'],
    ['service: { start: a, ready: { timeout: 5 weeks } }', '3:44: "timeout" must be a time such as 30s'],
    ['service: { start: a, alive: { every: 1s } }', '3:33: one of port, http, log, command is missing here'],
    ['actions: { a: { run: a, schedule: nightly } }', '3:39: cannot read the schedule "nightly": write five fields'],
    ['actions: { a: { run: a, schedule: 61 * * * * } }', '3:39: cannot read the schedule "61 * * * *"'],
    [
      'actions: { a: { run: a, schedule: 0 0 31 2 * } }',
      '3:39: cannot read the schedule "0 0 31 2 *": that day never comes',
    ],
    ['metrics: { a: { url: /metrics } }', '3:26: "url" must start with http://'],
    ['modulepath: modules', '3:17: "modulepath" goes only with "manifest"'],
    ['charm: ubuntu\nunits: 1\nuser: a', '5:5: "user" cannot go with "charm"'],
  ])('refuses %j', async (keys, message) => {
    expect(await errors(web(keys))).toEqual([expect.stringContaining(`app.yaml:${message}`)]);
  });

  test.each(['../up', 'a/b', '-rf', '0', 'new', 'a b'])('cannot be named %s', async (name) => {
    expect(await errors(`applications: { "${name}": {} }`)).toEqual([
      expect.stringContaining(`1:17: cannot use the name "${name}"`),
    ]);
  });

  test('has all its errors reported together, in order', async () => {
    const lines = await errors(
      web('to: [3]\nunitz: 2\nuser: "{{ nobody }}"\nuser: a', 'relations: [[web, db]]\nname: ..'),
    );
    expect(lines.map((line) => line.split(':')[1])).toEqual(['3', '4', '5', '6', '7', '8']);
  });
});

describe('resources', () => {
  test('become a catalog, with their links and commands', async () => {
    const { workload } = await definition(
      `
      options: { name: a }
      resources:
        - file: "{{ options.name }}.conf"
          template: with space/a.liquid
          notify: [reload, "exec:echo {{ x }}"]
        - exec: echo {{ x }}
          require: file:a.conf
          onlyif: [test, -e, "{{ options.name }}"]
          refreshonly: yes
          timeout: 2m
        - notify: hello
      service: { start: a, reload: b }`,
      SECRET,
      { files: { 'with space/a.liquid': 'key={{ inputs.key }}' } },
    );
    const exec = { type: 'exec', title: 'echo {{ x }}' };
    const file = { type: 'file', title: 'a.conf' };
    expect(workload.resources).toEqual([
      {
        ...file,
        parameters: { content: { $template: 'key={{ inputs.key }}' } },
        sensitive: ['content'],
        notify: [{ type: 'unit', title: 'reload' }, exec],
      },
      { ...exec, parameters: { onlyif: [['test', '-e', 'a']], refreshonly: true, timeout: 120 }, require: [file] },
      { type: 'notify', title: 'hello', parameters: {} },
    ]);
  });

  test('take files and directories by their hashes', async () => {
    const files = { 'site/bin/run': '#!/bin/sh\n', 'site/.git/HEAD': 'x', 'site.pp': 'notice(1)', 'mods/a/b': 'c' };
    const keys = 'resources: [{ archive: app, source: site }, { archive: lib, source: "https://a.example/a.tgz" }]';
    const { applications, blobs } = await read(web(`${keys}\nmanifest: site.pp\nmodulepath: mods`), { files });
    const { resources, manifest } = applications.web.definition.workload;
    const sha256 = createHash('sha256').update('#!/bin/sh\n').digest('hex');
    expect(resources[0].parameters.source).toEqual({
      name: 'site',
      $source: {
        kind: 'folder',
        entries: { bin: { kind: 'folder', entries: { run: { kind: 'file', sha256, executable: true } } } },
      },
    });
    expect(readFileSync(blobs.get(sha256), 'utf8')).toBe('#!/bin/sh\n');
    expect(resources[1].parameters.source).toBe('https://a.example/a.tgz');
    expect(manifest).toMatchObject({ main: { name: 'site.pp' }, modulepath: [{ name: 'mods' }] });
  });

  test.each([
    ['{ fiel: a }', 'unknown resource type "fiel"; did you mean "file"?'],
    ['{ mode: 644, file: a }', 'a resource starts with its type; move "file" to the front'],
    ['{ file: a, onwer: b }', 'unknown key "onwer"; did you mean "owner"?'],
    ['{ file: a, mode: 999 }', '"mode" must be a mode such as 0644 or u+x, not "999"'],
    ['{ file: a, ensure: directroy }', 'unknown kind of file "directroy"; did you mean "directory"?'],
    ['{ archive: a, source: app.yaml, sha256: abc }', '"sha256" must be 64 hexadecimal digits'],
    ['{ file: a/../../b }', "leads out of the unit's directory"],
    ['{ file: a, path: ../b }', "leads out of the unit's directory"],
    ['{ archive: ., source: app.yaml }', "it cannot be the unit's own"],
    ['{ archive: a }', '"source" is missing here'],
    ['{ file: a, content: b, source: app.yaml }', '"source" cannot go with "content"'],
    ['{ file: a, source: gone }', 'cannot read gone: no such file or directory'],
    ['{ file: a, source: "ftp://a.example/a" }', 'cannot fetch "ftp://a.example/a"'],
    ['{ file: a }, { file: a }', '"file:a" is already declared, at app.yaml:3'],
    ['{ file: a, notify: service }', 'there is no service'],
    ['{ file: a, notify: "Exec[b]" }', 'write TYPE:TITLE, service or reload'],
    ['{ file: conf }, { exec: b, require: "file:cnof" }', 'unknown resource "file:cnof"; did you mean "file:conf"?'],
    ['{ file: a, before: "exec:b" }, { exec: b, notify: "file:a" }', 'in a cycle, file:a -> exec:b -> file:a'],
  ])('refuse %s', async (resources, message) => {
    expect(await errors(web(`resources: [${resources}]`))).toEqual([expect.stringContaining(message)]);
  });
});

describe('relations', () => {
  const relate = (relations, db = '') => `
    applications:
      web: { needs: { db: required }, ports: { http: 80 } }
      db: { ports: { sql: 5432 }, ${db} }
    relations: ${relations}`;

  test.each(['[web:db, db:sql]', '[db:sql, web:db]', '[db, web]'])('%s has the need first', async (pair) => {
    expect((await read(relate(`[${pair}]`))).relations).toEqual([['web:db', 'db:sql']]);
  });

  test.each([
    [relate('[[web:db, bd:sql]]'), '4:22: unknown application "bd"; did you mean "db"?'],
    [relate('[[web:db, db:slq]]'), '4:22: db has no such end: unknown need or port "slq"; did you mean "sql"?'],
    [relate('[[web:http, db:sql]]'), 'one end must be a need, and the other a port'],
    [relate('[[web: db, db:sql]]'), 'a relation must be a list of two ends'],
    [relate('[[web:db, web:http]]'), 'cannot relate "web" to itself'],
    [relate('[[web, db], [db, web]]'), 'duplicate relation'],
    [relate('[[web, db]]', 'needs: { up: optional }'), 'write [web:db, db:sql] or [db:up, web:http]'],
    [
      relate('[[web:db, db], [db:up, web]]', 'needs: { up: required }'),
      'the required needs form a cycle, db -> web -> db',
    ],
  ])('refuse %s', async (text, message) => {
    expect(await errors(text)).toEqual([expect.stringContaining(message)]);
  });

  test('may form a cycle through an optional need', async () => {
    expect(await errors(relate('[[web:db, db], [db:up, web]]', 'needs: { up: optional }'))).toEqual([]);
  });
});

describe('one port', () => {
  const place = (a, b) =>
    `machines: { 0: }\napplications:\n  a: { ports: { p: 80 }, ${a} }\n  b: { ports: { q: 80 }, ${b} }`;

  test.each([
    ['to: 0', 'to: 0', 'a and b both claim port 80 on machine 0'],
    ['to: 0', 'to: a', 'a and b both claim port 80 on machine 0'],
    ['to: [new, lxd:0]', 'to: a/1', 'a and b both claim port 80 on the machine of a/1'],
    ['to: [0, 0]', '', 'two units of a both claim port 80 on machine 0'],
    ['', 'to: all', 'b and a both claim port 80'],
  ])('cannot serve { %s } and { %s }', async (a, b, message) => {
    expect(await errors(place(a, b))).toEqual([expect.stringContaining(message)]);
  });

  test.each([
    ['to: 0', 'to: lxd:0'],
    ['to: lxd:0', 'to: lxd:a'],
    ['to: lxd:0', 'to: all'],
    ['units: 0', 'to: a'],
  ])('can serve { %s } and { %s }', async (a, b) => {
    expect(await errors(place(a, b))).toEqual([]);
  });
});

describe('recipes', () => {
  const files = {
    'my recipe/recipe.yaml': `
      options:
        port: { type: integer, default: 80 }
        debug: { type: boolean, default: false }
        token: { type: string }
      ports: { http: "{{ options.port }}", admin: 81 }
      env: { A: a, B: b }
      resources:
        - { file: one, source: one }
        - { file: two, content: recipe }
      service: { start: ./run, ready: { http: /, status: 204, timeout: 1m } }`,
    'my recipe/one': 'one',
  };
  const recipe = 'recipe: ./my recipe';

  test('are merged under the application', async () => {
    const { options, ports, workload } = await definition(
      `
      ${recipe}
      options: { port: "8080", debug: yes, token: 1.10 }
      ports: { admin: }
      env: { B: mine }
      hooks:
      resources: [{ file: three }, { file: two, content: mine }]
      service: { ready: { log: up } }`,
      '',
      { files },
    );
    expect(options).toEqual({ port: 8080, debug: true, token: '1.10' });
    expect(ports).toEqual([{ name: 'http', port: 8080 }]);
    expect(workload.env).toEqual({ A: 'a', B: 'mine' });
    expect(workload.resources).toMatchObject([
      { title: 'one', parameters: { source: { name: 'one' } } },
      { title: 'two', parameters: { content: 'mine' } },
      { title: 'three' },
    ]);
    expect(workload.service.ready).toEqual({ probe: { kind: 'log', pattern: 'up' }, timeout: 60_000 });
  });

  test.each([
    [recipe, 'app.yaml:2:3: web must set its recipe\'s option "token"'],
    [`${recipe}\noptions: { token: a, prot: 1 }`, 'app.yaml:4:26: unknown option "prot"; did you mean "port"?'],
    [`${recipe}\noptions: { token: a, port: x }`, 'app.yaml:4:32: option "port" must be a whole number, not "x"'],
    ['recipe: haproxi\nuser: "{{ options.a }}"', 'app.yaml:3:13: unknown recipe "haproxi"; did you mean "haproxy"?'],
    ['recipe: ./gone', 'app.yaml:3:13: cannot find the recipe "./gone"'],
    ['recipe: loop', 'no recipe "loop" is built in; for a directory, write ./loop'],
    ['recipe: ./loop', 'loop/recipe.yaml:1:9: the recipes form a cycle'],
    ['recipe: ./typo', 'typo/recipe.yaml:1:1: unknown key "prots"; did you mean "ports"?'],
  ])('refuse %j', async (keys, message) => {
    const more = { ...files, 'loop/recipe.yaml': 'recipe: ../loop', 'typo/recipe.yaml': 'prots: {}' };
    expect(await errors(web(keys), { files: more })).toEqual([expect.stringContaining(message)]);
  });

  const builtIn = readdirSync(join(ROOT, 'recipes')).filter((name) =>
    readdirSync(join(ROOT, 'recipes', name)).includes('recipe.yaml'),
  );
  test.each(builtIn)('%s is built in, and lacks at most an option', async (name) => {
    const lines = await errors(web(`recipe: ${name}`));
    expect(lines.filter((line) => !line.includes("must set its recipe's option"))).toEqual([]);
  });
});

describe('overlays', () => {
  const base = `
    name: shop
    location: { type: ssh, user: a, hosts: [{ address: a.example }] }
    inputs: { size: { type: integer, default: 1 } }
    applications:
      web: { units: "{{ inputs.size }}", ports: { http: 80 }, options: { a: 1, b: 2 }, resources: [{ file: a }] }
      lb: { needs: { backends: optional } }
    relations: [[lb:backends, web:http]]`;

  test('change, add and remove, with paths from their own directory', async () => {
    const files = {
      'staging/overlay.yaml': `
        name: staging
        location: { user: b }
        inputs: { size: { default: 3 } }
        applications:
          web: { options: { a: , c: 3 }, resources: [{ file: b, source: b }] }
          lb:`,
      'staging/b': 'b',
    };
    const result = await read(base, { files, overlays: ['staging/overlay.yaml'] });
    expect(result).toMatchObject({ name: 'staging', location: { type: 'ssh', user: 'b' }, relations: [] });
    expect(Object.keys(result.applications)).toEqual(['web']);
    const { units, definition } = result.applications.web;
    expect([units, definition.options]).toEqual([3, { b: 2, c: 3 }]);
    expect(definition.workload.resources.map(({ title }) => title)).toEqual(['a', 'b']);
  });

  test('have their errors reported in their own file', async () => {
    const files = { 'o.yaml': 'applications:\n  web: { unitz: 2 }' };
    expect(await errors(base, { files, overlays: ['o.yaml'] })).toEqual([
      expect.stringContaining('o.yaml:2:10: unknown key'),
    ]);
  });
});

describe('the name and the location', () => {
  test.each([
    ['shop.yaml', 'shop'],
    ['My Café 1.2.yml', 'My-Cafe-1-2'],
    ['2024.yaml', 'deployment-2024'],
  ])('%s is named %s', async (file, name) => {
    expect(await read(web(''), { file })).toMatchObject({ name, namedByFile: true });
  });

  test('a flag wins over the file, and the file over what is remembered', async () => {
    const remembered = { location: { type: 'ec2', region: 'a' }, inputs: {}, secrets: [] };
    const text = web('', 'name: a\nlocation: lxd');
    expect(await read(text, { remembered, name: 'b', location: 'local' })).toMatchObject({
      name: 'b',
      namedByFile: false,
      location: { type: 'local' },
    });
    expect((await read(text, { remembered })).location).toEqual({ type: 'lxd' });
    expect((await read(web(''), { remembered })).location).toEqual(remembered.location);
  });

  test.each([
    ['ec2:us-east-1', { type: 'ec2', region: 'us-east-1' }],
    ['openstack:mine', { type: 'openstack', cloud: 'mine' }],
    [
      'ssh:deploy@a.example,b.example:2222,root@[2001:db8::1]',
      {
        type: 'ssh',
        user: 'deploy',
        hosts: [
          { address: 'a.example' },
          { address: 'b.example', port: 2222 },
          { address: '2001:db8::1', user: 'root' },
        ],
      },
    ],
    ['$HERE/where.yaml', { type: 'ssh', shared: true }],
  ])('--location %s', async (location, expected) => {
    const files = { 'where.yaml': 'location: { type: ssh, shared: true }' };
    expect((await read(web(''), { location, files })).location).toEqual(expected);
  });

  test.each([
    ['lcoal', 'unknown location "lcoal"; did you mean "local"?'],
    ['ssh:-oProxyCommand=a', 'cannot read the host "-oProxyCommand=a"'],
    ['ssh:web:0', 'cannot read the host "web:0"'],
    ['{ region: a }', 'a location needs a "type"'],
    ['{ type: ec2, secret-key: a }', 'a location cannot hold "secret-key"'],
    ['"ssh:{{ inputs.key }}"', 'cannot use the secret "key"'],
  ])('refuses the location %s', async (location, message) => {
    expect(await errors(web('', `${SECRET}\nlocation: ${location}`))).toEqual([expect.stringContaining(message)]);
  });
});

test('"shell" runs the commands that are written as text, but of resources only an exec\'s', async () => {
  const { workload } = await definition(`
    shell: bash -e
    service: { start: a, stop: [b] }
    resources:
      - { exec: c, unless: d }
      - { file: e, content: "", validate_cmd: f % }
  `);
  const bash = (script) => ['bash', '-e', '-c', script];
  expect(workload.service).toMatchObject({ start: bash('a'), stop: ['b'] });
  expect(workload.resources).toMatchObject([
    { title: 'c', parameters: { command: bash('c'), unless: [bash('d')] } },
    { parameters: { validate_cmd: 'f %' } },
  ]);
  expect(await errors(web(`shell: su -c 'a b'`))).toEqual([expect.stringMatching(/^app.yaml:3:12: .*no quotes/)]);
});

test('units that share a machine may start from one port, and need each other once placed', async () => {
  const text = (need) => `
    applications:
      a: { ports: { http: 8080+ }, needs: { b: ${need} } }
      b: { ports: { http: 8080+ }, needs: { a: ${need} }, to: a }
    relations: [[a:b, b:http], [b:a, a:http]]
  `;
  expect(await errors(text('placed'))).toEqual([]);
  expect(await errors(text('required'))).toEqual([expect.stringContaining('cycle')]);
});
