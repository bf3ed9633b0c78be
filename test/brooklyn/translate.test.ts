import { execFileSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { render } from '../../src/formats/template/template.ts';
import { read } from '../formats/support.ts';
import { ROOT } from '../support/billet.ts';
import { PROCESS, translated, web } from './support.ts';

const appOf = async (...args) => (await translated(...args)).applications.web;

test.for([
  ['localhost', { type: 'local' }],
  ['aws-ec2:us-east-1', { type: 'ec2', region: 'us-east-1' }],
  ['jclouds:aws-ec2:eu-west-2', { type: 'ec2', region: 'eu-west-2' }],
  [
    '{ "jclouds:aws-ec2": { region: eu-west-2, loginUser: ops, subnetId: subnet-0a1b2c3d } }',
    { type: 'ec2', region: 'eu-west-2', user: 'ops', subnets: ['subnet-0a1b2c3d'] },
  ],
  ['{ "jclouds:openstack-nova": { networkName: inner } }', { type: 'openstack', network: 'inner' }],
  [
    `'byon:(hosts="192.0.2.{4,7-8},ops@b.example:2222", user=me)'`,
    {
      type: 'ssh',
      user: 'me',
      hosts: [
        ...[4, 7, 8].map((last) => ({ address: `192.0.2.${last}` })),
        { address: 'b.example', user: 'ops', port: 2222 },
      ],
    },
  ],
  [
    '{ byon: { privateKeyFile: ~/k, hosts: ["{a{08-09},b}.example", { ssh: c.example, privateAddresses: [192.0.2.1] }] } }',
    {
      type: 'ssh',
      identity: '~/k',
      hosts: [
        ...['a08', 'b', 'a09'].map((name) => ({ address: `${name}.example` })),
        { address: 'c.example', 'private-address': '192.0.2.1' },
      ],
    },
  ],
])('the location %s', async ([written, location]) => {
  expect((await translated(`location: ${written}\nservices: [{ type: server }]`)).blueprint.location).toEqual(location);
});

test("sizes come from the location, the ancestors and the entity, and a machine's from all on it", async () => {
  const { applications } = await translated(`
    location: { "aws-ec2:us-east-1b": { minCores: 2, minRam: 1g } }
    brooklyn.config:
      provisioning.properties: { minRam: 2048, minDisk: 20 }
    services:
    - type: brooklyn.entity.basic.SameServerEntity
      name: Big Box
      provisioning.properties: { minDisk: 100gb }
      brooklyn.children:
      - { type: server, id: inner, provisioning.properties: { imageId: us-east-1/ami-12345678 } }
    - type: org.apache.brooklyn.entity.machine.MachineEntity
  `);
  expect(applications).toEqual({
    'big-box': {
      description: 'Big Box',
      constraints: 'cores=2 mem=2048M image-id=ami-12345678 root-disk=100G zones=us-east-1b',
    },
    inner: { to: ['big-box'] },
    machine: { constraints: 'cores=2 mem=2048M root-disk=20G zones=us-east-1b' },
  });
});

test('a location that is replaced need not be known', async () => {
  const { blueprint } = await translated('location: named:prod\nservices: [{ type: server }]', { location: 'lxd' });
  expect(blueprint.location).toEqual({ type: 'lxd' });
});

describe('a process', () => {
  test.for([
    ['launch.command: a', { start: 'a', locator: { pidfile: 'pid.txt' } }],
    ['{}', { start: './start.sh', locator: { pidfile: 'pid.txt' } }],
    [
      '{ launch.command: a, checkRunning.command: b }',
      { locator: 'none', ready: { command: 'b' }, alive: { command: 'b' } },
    ],
    ['{ launch.command: "", checkRunning.command: b, stop.command: c }', { start: 'true', stop: 'c' }],
    ['{ launch.command: a, startTimeout: 90000 }', { ready: { timeout: '90s' } }],
  ])('with %s', async ([config, service]) => {
    expect((await appOf(web(`brooklyn.config: ${config.replace(/^[^{].*/, '{ $& }')}`))).service).toMatchObject(
      service,
    );
  });

  test('with nothing to launch or check has no service', async () => {
    expect(await appOf(web('launch.command: ""\ncheckRunning.command: true'))).not.toHaveProperty('service');
  });

  test('inherits commands from a group, but not from another process', async () => {
    const { applications } = await translated(`
      brooklyn.config: { launch.command: outer, word: inherited, shell.env: { A: 1 } }
      services:
      - type: ${PROCESS}
        id: parent
        childStartMode: FOREGROUND_LATE
        env: { B: 2 }
        brooklyn.children:
        - { type: ${PROCESS}, id: child, env: { C: '$brooklyn:config("word")' } }
    `);
    expect(applications.parent).toMatchObject({ service: { start: 'outer' }, env: { A: 1, B: 2 } });
    expect(applications.child).toMatchObject({ service: { start: './start.sh' }, to: ['parent'] });
    expect(applications.child.needs).toEqual({ 'parent-up': 'required' });
    expect(Object.entries(applications.child.env).slice(3)).toEqual([['C', 'inherited']]);
  });

  test.for([
    ['a.tar.gz', 'tar -xf .install/a.tar.gz -C .'],
    ['a.zip', 'cp -a .install/.unpacked/. .'],
    ['a.jar', 'cp .install/a.jar .'],
  ])('unpacks the download %s', async ([name, command]) => {
    const { resources } = await appOf(web(`version: 1.10\ndownloadUrl: http://files.example/\${version}/${name}?x=1`));
    expect(resources[1]).toMatchObject({ file: `.install/${name}`, source: `http://files.example/1.10/${name}?x=1` });
    expect(resources.at(-1)).toMatchObject({ exec: 'unpack', command });
  });
});

describe('an expression', () => {
  const CONFIG = 'brooklyn.config: { word: a b&c, list: [1, x], map: { k: v } }';
  test.for([
    ['$brooklyn:config("word")', 'a b&c'],
    ['$brooklyn:config("absent")', ''],
    ['$brooklyn:config("list")', '[1,"x"]'],
    ['$brooklyn:config("map")["k"]', 'v'],
    ['$brooklyn:formatString("%2$s%%\\t%s", "a", $brooklyn:self().config("word"))', 'a b&c%\ta'],
    ['$brooklyn:urlEncode(config("word"))', 'a+b%26c'],
    ['$brooklyn:regexReplacement("a-1", "(\\\\w)-", "$1$1")', 'aa1'],
    ['$brooklyn:regexReplacement(attributeWhenReady("host.name"), "\\\\.", "-")', '192-0-2-1'],
    ['$brooklyn:literal("$brooklyn:x {{ y }} {")', '$brooklyn:x {{ y }} {'],
    ['$brooklyn:template("<${config.word}>")', '<a b&c>'],
    ['$brooklyn:parent().child("web").attributeWhenReady("run.dir")', '/unit'],
    ['$brooklyn:component("descendant", root().child("web")).entityId()', 'web-0'],
    ['$brooklyn:scopeRoot().descendant("web").config("word")', 'a b&c'],
    [
      { url: { '$brooklyn:formatString': ['"{%s', '$brooklyn:attributeWhenReady("host.name")'] } },
      '{"url":"\\"{192.0.2.1"}',
    ],
  ])('%j', async ([written, value]) => {
    const { env } = await appOf(web(`${CONFIG}\nenv: { V: ${JSON.stringify(written)} }`));
    expect(render({ $template: env.V }, { unit: { address: '192.0.2.1', dir: '/unit', name: 'web/0' } })).toBe(value);
  });

  test.for([
    ['printf %%s "<%s>"'],
    ["printf %%s '<%s>'"],
    [`# it's a comment\nprintf %%s "$(printf %%s '<%s>')"`],
    ["cat <<-END | tr -d '\\n'\n\t<%s>\n\tEND"],
    [`cat <<'A' >/dev/null\nit's\nA\nprintf %%s "<"'%s'">"`],
  ])('reaches %j through a variable, and never as code', async ([format]) => {
    const value = `a  'b' "c" $(echo d) \`echo e\`; \\`;
    const text = web(`
      brooklyn.parameters: [{ name: word, default: x }]
      launch.command: { "$brooklyn:formatString": [${JSON.stringify(format)}, '$brooklyn:config("word")'] }
    `);
    const { env, service } = await appOf(text, { input: [`word=${value}`] });
    expect(env.VALUE_WORD).toBe('{{ inputs.word }}');
    const options = { env: { PATH: process.env.PATH, VALUE_WORD: value }, encoding: 'utf8', stdio: ['ignore'] };
    expect(execFileSync('bash', ['-ec', service.start], options)).toBe(`<${value}>`);
  });
});

test('parameters, outside secrets and made-up passwords are inputs', async () => {
  const { inputs, applications, printed } = await translated(
    web(`
      brooklyn.parameters:
      - { name: http.port, type: port, default: 8080-8090 }
      - { name: workers, type: java.lang.Integer, default: 2, description: How many. }
      - { name: admin.password, constraints: [required] }
      - extra
      - unused
      workers: 4
      brooklyn.initializers:
      - { type: org.apache.brooklyn.core.sensor.password.CreatePasswordSensor, brooklyn.config: { name: db.key } }
      env:
        A: $brooklyn:config("workers")
        B: $brooklyn:config("admin.password")
        C: $brooklyn:config("extra")
        D: $brooklyn:external("vault", "api.key")
        E: $brooklyn:attributeWhenReady("db.key")
        F: $brooklyn:attributeWhenReady("http.port")
    `),
    { input: ['admin_password=hunter22', 'api_key=k', 'extra=given'] },
  );
  expect(inputs).toEqual({
    http_port: { default: '8080+' },
    workers: { type: 'integer', description: 'How many.', default: 4 },
    admin_password: { secret: true },
    extra: { default: null },
    api_key: { secret: true, description: 'api.key, which Brooklyn took from vault' },
    db_key: { secret: true, generate: true },
  });
  expect(applications.web).toMatchObject({ ports: { http: '{{ inputs.http_port }}' }, env: { F: '{{ ports.http }}' } });
  expect(printed).toContain('default: given');
  expect(printed).not.toContain('hunter22');
});

test.for(['{ name: db.password, default: x }', 'db.password'])(
  'the parameter %s is secret once it is given',
  async (parameter) => {
    const text = web(`
    brooklyn.parameters: [${parameter}, { name: token.ttl, default: 60 }]
    launch.command: '$brooklyn:formatString("run %s", config("db.password"))'
    env: { A: '$brooklyn:config("db.password")', B: '$brooklyn:config("token.ttl")' }
  `);
    expect((await read(text)).blueprint.secrets).toEqual({});
    const location = { type: 'local' };
    for (const [options, secretValues] of [
      [{ input: ['db_password=123456', 'token_ttl=5'] }, { db_password: '123456' }],
      [{ remembered: { location, inputs: {}, secrets: ['db_password'] } }, {}],
      // 0.1.0 stored it as an ordinary input.
      [{ remembered: { location, inputs: { db_password: '123456' }, secrets: [] } }, { db_password: '123456' }],
    ]) {
      const result = await read(text, options);
      expect([Object.keys(result.blueprint.secrets), result.secretValues]).toEqual([['db_password'], secretValues]);
      expect(JSON.stringify(result.blueprint)).not.toContain('123456');
    }
  },
);

test('an input that names a file is read when the file is', async () => {
  const text = web(`
    brooklyn.parameters: [{ name: page, default: a.txt }]
    runtimeTemplates: { '$brooklyn:config("page")': index.html }
  `);
  const files = { 'a.txt': 'A', 'resources/b.txt': '[#ftl]\n${config["absent"]!"B"} {{ ${driver.runDir}<#-- x -->' };
  expect((await appOf(text, { files })).resources[1].content).toBe('A');
  const { content } = (await appOf(text, { files, input: ['page=classpath://b.txt'] })).resources[1];
  expect(render({ $template: content }, { unit: { dir: '/unit' } })).toBe('B {{ /unit');
});

test("a port that two entities on one host name is claimed only by the parameter's", async () => {
  const text = `
    services:
    - { type: ${PROCESS}, id: db, brooklyn.parameters: [{ name: sql, type: port, default: 5432 }] }
    - { type: ${PROCESS}, id: web, brooklyn.config: { db.port: 5432, http.port: 80 } }
  `;
  expect((await appOf(text)).ports).toEqual({ http: 80 });
  expect(await appOf(text, { location: 'ec2:us-east-1' })).toMatchObject({ expose: ['db', 'http'] });
});

test('a cluster with its policies', async () => {
  const { applications, relations, blueprint } = await translated(`
    services:
    - type: cluster
      id: web
      brooklyn.parameters: [{ name: cluster.initial.size, type: integer, default: 4 }]
      firstMemberSpec: { "$brooklyn:entitySpec": { type: ${PROCESS} } }
      memberSpec:
        $brooklyn:entitySpec:
          type: ${PROCESS}
          checkRunning.command: check
          launchLatch: $brooklyn:parent().attributeWhenReady("cluster.first.entity").attributeWhenReady("service.isUp")
          env: { ID: '$brooklyn:config("cluster.member.id")' }
          brooklyn.initializers:
          - type: org.apache.brooklyn.core.sensor.http.HttpRequestSensor
            brooklyn.config: { name: queue.size, uri: "http://localhost/", jsonPath: "$.queues[0]['size']", period: 2 sec }
          brooklyn.enrichers:
          - { type: org.apache.brooklyn.policy.ha.ServiceFailureDetector, entityFailed.stabilizationDelay: 30s }
          brooklyn.policies: [{ type: org.apache.brooklyn.policy.ha.ServiceRestarter }]
      brooklyn.enrichers:
      - type: org.apache.brooklyn.enricher.stock.Aggregator
        brooklyn.config: { sourceSensor: queue.size, targetSensor: mean, transformation: average }
      brooklyn.policies:
      - type: org.apache.brooklyn.policy.ha.ServiceReplacer
      - type: org.apache.brooklyn.policy.autoscaling.AutoScalerPolicy
        brooklyn.config:
          autoscaler.metric: $brooklyn:sensor("mean")
          metricLowerBound: 1
          metricUpperBound: 9.5
          maxPoolSize: 6
          resizeDownStabilizationDelay: 2m
  `);
  expect(blueprint.applications).toMatchObject({ 'web-first': { units: 1 }, web: { units: 3 } });
  expect(relations).toEqual([['web:web-first-up', 'web-first']]);
  expect(applications.web).toMatchObject({
    env: { ID: '{{ unit.slot | plus: 1 }}' },
    service: { restart: { max: 1, window: '3m' }, alive: { failures: 7 } },
    metrics: { queue_size: { url: 'http://localhost/', json: 'queues.0.size', every: '2s' } },
    heal: { after: '30s' },
    scale: { min: 1, max: 5, metric: 'queue_size', above: 9.5, below: 1, cooldown: '2m' },
  });
});

test('a latch on a cluster of one waits for its first member alone', async () => {
  const { applications } = await translated(`
    services:
    - { type: cluster, id: pool, firstMemberSpec: { type: server }, memberSpec: { type: server } }
    - { type: server, id: web, latch.start: '$brooklyn:entity("pool").attributeWhenReady("service.isUp")' }
  `);
  expect([applications.pool.units, applications.web.needs]).toEqual([0, { 'pool-first-up': 'required' }]);
});

describe('a catalog', () => {
  const files = {
    'types/catalog.bom':
      'brooklyn.catalog: { version: 2, items: [classpath://base.bom, { id: home, itemType: location, item: { type: "aws-ec2:us-west-2" } }] }',
    'types/base.bom': `
      brooklyn.catalog:
        items:
        - id: base
          version: 1
          item: { type: ${PROCESS}, launch.command: old }
        - id: base
          version: 2
          item:
            type: ${PROCESS}
            brooklyn.parameters: [{ name: word, default: basic }]
            brooklyn.config: { launch.command: new, shell.env: { A: '$brooklyn:config("word")', B: '$brooklyn:object()' } }
        - id: pair
          itemType: template
          item: { services: [{ type: base, id: web, word: own, env: { B: b } }, { type: "base:1", id: old }] }
    `,
  };

  test('gives types and locations, and a subtype adds to its mappings', async () => {
    const text = 'location: home\nservices: [{ type: base, id: web, brooklyn.config: { shell.env.B: mine } }]';
    const { location, applications } = await translated(text, { files, catalogs: ['types'] });
    expect(location).toBe('ec2:us-west-2');
    expect(applications.web).toMatchObject({ service: { start: 'new' }, env: { A: '{{ inputs.word }}', B: 'mine' } });
  });

  test('is deployed as its template', async () => {
    const { name, inputs, applications } = await translated(undefined, { files, file: 'types' });
    expect([name, inputs.word.default, applications.old.service.start]).toEqual(['pair', 'own', 'old']);
  });
});

test('an overlay is laid over the translation', async () => {
  const files = { 'more.yaml': 'name: staging\napplications: { web: { units: 2 } }' };
  const { blueprint } = await translated(web('launch.command: a'), { files, overlays: ['more.yaml'] });
  expect(blueprint).toMatchObject({ name: 'staging', applications: { web: { units: 2 } } });
});

test("the manual's example becomes what the manual shows", async () => {
  const [before, after] = [...readFileSync(join(ROOT, 'docs/brooklyn.md'), 'utf8').matchAll(/```yaml\n(.*?)```/gs)];
  expect((await translated(before[1])).printed).toBe(after[1]);
});
