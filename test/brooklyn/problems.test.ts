import fc from 'fast-check';
import { dump, load } from 'js-yaml';
import { expect, test } from 'vitest';
import { errors, read } from '../formats/support.ts';
import { seeded } from '../support/seed.ts';
import { PROCESS, web } from './support.ts';

const value = (text) => web(`env: { V: ${JSON.stringify(text)} }`);
const located = (location) => `location: ${location}\nservices: [{ type: server }]`;

test.for([
  [
    'services:\n- type: org.apache.brooklyn.entity.proxy.nginx.NginxController',
    /^app.yaml:2:9: .*nginx.NginxController: it exists only as Java code; the nearest built-in recipe is "nginx"$/,
  ],
  [
    `services:\n- type: ${PROCESS.replace('Vanilla', 'Vanila')}`,
    /^app.yaml:2:9: .*did you mean VanillaSoftwareProcess/,
  ],
  ['services:\n- type: my-item', /^app.yaml:2:9: unknown type "my-item"; .*--catalog/],
  ['services:\n- type: cluster', /^app.yaml:2:3: a cluster needs "dynamiccluster.memberspec"/],
  ['services: []', /^app.yaml:1:1: there is nothing to deploy/],
  ['brooklyn.catalog: { id: a, item: { type: server, brooklyn.children: [{ type: a }] } }', /:1:70: .*contains itself/],
  [web('brooklyn.policies: [{ type: com.example.Mine }]'), /^app.yaml:4:31: cannot use the type com.example.Mine/],
  [
    located('{ "aws-ec2:us-east-1": { credential: hunter22 } }'),
    /^app.yaml:1:36: (?!.*hunter22).*AWS_SECRET_ACCESS_KEY/,
  ],
  [located('{ byon: { hosts: [{ ssh: a.example, password: x }] } }'), /^app.yaml:1:47: .*"password".*SSH agent/],
  [located('jclouds:softlayer'), /^app.yaml:1:11: cannot use the location "softlayer": .*--location/],
  [located('[localhost, "aws-ec2:us-east-1"]'), /^app.yaml:1:23: a deployment has one location/],
  [located('byon:(hosts="h{1-999}.{1-999}")'), /^app.yaml:1:11: this names more than 10000 hosts/],
  [web('provisioning.properties: { minRam: lots }'), /^app.yaml:4:30: this must be a size/],
  [web('installFiles: { "classpath://gone.sh": a }'), /^app.yaml:4:19: cannot find the file "classpath:\/\/gone.sh"/],
  [web('runtimeTemplates: { t.conf: a }'), /^t.conf:2:3: cannot translate the directive "<#if"/],
  [value('$brooklyn:object("x")'), /^app.yaml:4:13: cannot use \$brooklyn:object/],
  [value('$brooklyn:confg("x")'), /^app.yaml:4:13: unknown function "confg"; did you mean "config"/],
  [value("$brooklyn:config('x')"), /^app.yaml:4:13: cannot read the expression: .*double quotes/],
  [value('$brooklyn:entity("wbe").config("x")'), /^app.yaml:4:13: unknown entity "wbe"; did you mean "web"/],
  [value('$brooklyn:attributeWhenReady("host.adress")'), /^app.yaml:4:13: .*did you mean "host.address"/],
  [value('$brooklyn:formatString("%s %s", "a")'), /^app.yaml:4:13: the format asks for more/],
  [
    web(`brooklyn.config: { a: '$brooklyn:config("a")', env: { V: '$brooklyn:config("a")' } }`),
    /:4:25: .*rests on itself/,
  ],
  [web('downloadUrl: $brooklyn:attributeWhenReady("host.name")'), /^app.yaml:4:16: .*cannot rest on host.name/],
  [
    web(`launch.command: $brooklyn:formatString("cat <<'E'\\n%s\\nE", attributeWhenReady("host.name"))`),
    /^app.yaml:4:19: cannot put host.name into a quoted here-document/,
  ],
  // These two are found by the native reader, in the translation.
  [web('brooklyn.parameters: [{ name: p, type: port, default: 70000 }]'), /^app.yaml:4:57: .*a port from 1 to 65535/],
  [
    `services:\n${['ab', 'ba'].map(([id, other]) => `- { type: server, id: ${id}, latch.start: '$brooklyn:entity("${other}").attributeWhenReady("service.isUp")' }\n`).join('')}`,
    /^app.yaml:[23]:39: .*cycle/,
  ],
])('%s is refused', async ([text, error]) => {
  const files = { 't.conf': 'a\nb <#if x>' };
  expect(await errors(text, { files })).toEqual([expect.stringMatching(error)]);
});

test('credentials are refused even where the location is replaced', async () => {
  expect(await errors(located('{ byon: { password: x } }'), { location: 'local' })).toEqual([
    expect.stringContaining('cannot hold "password"'),
  ]);
});

test.for([
  [web('booklyn.config: { a: 1 }'), /^app.yaml:4:3: .*ignored.*did you mean "brooklyn.config"/],
  [web('launchCommand: a'), /^app.yaml:4:3: .*did you mean "launch.command"/],
  [web('colour: red'), /^app.yaml:4:3: .*move it under "brooklyn.config"/],
  [
    web('brooklyn.config: { stop.comand: a }'),
    /^app.yaml:4:35: nothing reads "stop.comand"; did you mean "stop.command"/,
  ],
  [web('brooklyn.children: [{ type: server }]'), /^app.yaml:4:23: "server" is left out.*children.startable.mode/],
  [web('provisioning.properties: { osFamily: centos }'), /^app.yaml:4:30: "osFamily" is ignored/],
  [
    web('brooklyn.policies: [{ type: ServiceRestarter, after: 1s }]'),
    /^app.yaml:4:49: ServiceRestarter has no key "after"/,
  ],
  [web('brooklyn.policies: [{ type: ServiceReplacer }]'), /^app.yaml:4:31: .*not on a cluster/],
])('%s gets a warning', async ([text, warning]) => {
  expect((await read(text)).warnings).toEqual([expect.stringMatching(warning)]);
});

test('whatever stands in place of a value, the answer is a blueprint or errors with places', async () => {
  const sample = load(`
    location: { byon: { hosts: [a.example] } }
    services:
    - type: cluster
      id: c
      initialSize: 2
      memberSpec:
        $brooklyn:entitySpec:
          type: ${PROCESS}
          brooklyn.parameters: [{ name: p, type: port, default: 80 }]
          brooklyn.config:
            launch.command: { "$brooklyn:formatString": ["a %s", '$brooklyn:entity("c").attributeWhenReady("text")'] }
            shell.env: { A: b }
            provisioning.properties: { minRam: 1g, inboundPorts: [81] }
          brooklyn.initializers:
          - { type: SshCommandEffector, name: e, command: c, parameters: { a: { defaultValue: b } } }
          - { type: SshCommandSensor, name: s, command: c, period: 1s, shell.env: { A: b } }
      brooklyn.enrichers:
      - { type: Aggregator, sourceSensor: p, targetSensor: list }
      - { type: Joiner, sourceSensor: list, targetSensor: text, maximum: 2 }
      - { type: Propagator, sensorMapping: { a: b } }
  `);
  const slots = (tree) =>
    Object.entries(tree).flatMap(([key, item]) => [
      [tree, key],
      ...(item && typeof item === 'object' ? slots(item) : []),
    ]);
  const odd = [null, '', 0, -1, true, '{{', 'constructor', [], [[]], [null], {}, { a: null }, '$brooklyn:self()'];
  expect(await errors(dump(sample))).toEqual([]);
  await fc.assert(
    fc.asyncProperty(fc.constantFrom(...slots(sample)), fc.constantFrom(...odd), async ([parent, key], other) => {
      const before = parent[key];
      parent[key] = other;
      const text = dump(sample);
      parent[key] = before;
      for (const line of await errors(text)) expect(line).toMatch(/^app.yaml:\d+:\d+: /);
    }),
    seeded(80),
  );
});
