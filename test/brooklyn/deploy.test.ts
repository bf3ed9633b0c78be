import { execFileSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { dedent } from '../formats/support.ts';
import { httpText, shareController } from '../support/home.ts';
import { PROCESS, web } from './support.ts';

const sharedHome = shareController();

const linesOf = (path) => readFileSync(path, 'utf8').trim().split('\n');

test("the steps run once, in Brooklyn's order and directories, and go on from one that failed", async () => {
  const note = (step) => `echo "${step} $PWD" $(ls -d *.txt 2>/dev/null | grep -v pid) >>"$RUN_DIR/log"`;
  const blueprint = (customize) =>
    web(`
      brooklyn.config:
        shell.env: { HOME: '$brooklyn:formatString("%s/.install/home", attributeWhenReady("run.dir"))' }
        word: filled
        preInstallFiles: { a.txt: home/first.txt }
        preInstallCommand: ${note('pre-install')}
        files.install: { "classpath://a.txt": second.txt }
        download.url: pack.tgz
        install.command: ${note('install')}; [[ -f pack.tgz ]]
        post.install.command: ${note('post-install')}
        files.customize: { a.txt: home/third.txt }
        pre.customize.command: ${note('pre-customize')}
        customize.command: ${customize}; ${note('customize')}
        post.customize.command: ${note('post-customize')}
        templates.runtime: { template.txt: runtime.txt }
        pre.launch.command: ${note('pre-launch')}
        launch.command: sleep 1000 & echo $! >$PID_FILE; sleep 0.7; ${note('launch')}
        post.launch.command: ${note('post-launch')}
        stop.command: ${note('stop')}; kill $(cat $PID_FILE)
    `);
  const home = sharedHome({
    'app.yaml': blueprint('test -f absent'),
    'a.txt': '',
    'packed.txt': '',
    'template.txt': '${config.word}',
  });
  execFileSync('tar', ['-czf', 'pack.tgz', 'packed.txt'], { cwd: home.directory });
  expect(await home.run('deploy', 'app.yaml')).toMatchObject({ code: 1, stderr: expect.stringContaining('customize') });
  home.write({ 'app.yaml': blueprint('test -f packed.txt') });
  await home.ok('deploy', 'app.yaml');
  await home.ok('restart', 'web');

  const { dir } = await home.unit('web/0');
  const start = [
    'pre-launch /.install/home first.txt third.txt',
    'launch  packed.txt runtime.txt',
    'post-launch /.install/home first.txt third.txt',
  ];
  expect(linesOf(join(dir, 'log')).map((line) => line.replace(dir, ''))).toEqual([
    'pre-install /.install/home first.txt',
    'install /.install second.txt',
    'post-install /.install/home first.txt',
    'pre-customize /.install/home first.txt third.txt',
    'customize  packed.txt',
    'post-customize /.install/home first.txt third.txt',
    ...start,
    'stop  packed.txt runtime.txt',
    ...start,
  ]);
  expect(linesOf(join(dir, 'runtime.txt'))).toEqual(['filled']);

  home.write({ 'converted.yaml': (await home.ok('convert', 'app.yaml')).stdout });
  expect((await home.json('plan', 'converted.yaml')).changes).toEqual([]);
});

test("entities get each other's addresses, ports and sensors", async () => {
  const home = sharedHome({
    'server.cjs': `require('http')
      .createServer((_, answer) => answer.end(JSON.stringify({ front: process.env.FRONT, sizes: [7] })))
      .listen(process.env.PORT, process.env.HOST)`,
    'app.yaml': dedent(`
      location: localhost
      services:
      - type: org.apache.brooklyn.entity.group.DynamicCluster
        id: pool
        initialSize: 2
        memberSpec:
          $brooklyn:entitySpec:
            type: ${PROCESS}
            brooklyn.parameters: [{ name: http.port, type: port, default: 18741+ }]
            runtimeFiles: { server.cjs: server.cjs }
            launch.command: node server.cjs & echo $! >$PID_FILE
            env:
              HOST: $brooklyn:attributeWhenReady("host.address")
              PORT: $brooklyn:attributeWhenReady("http.port")
              FRONT: $brooklyn:entity("front").attributeWhenReady("host.name")
            brooklyn.enrichers:
            - type: org.apache.brooklyn.enricher.stock.Transformer
              brooklyn.config:
                enricher.targetSensor: main.uri
                enricher.targetValue:
                  $brooklyn:formatString("http://%s:%s/", attributeWhenReady("host.name"), config("http.port"))
            brooklyn.initializers:
            - type: org.apache.brooklyn.core.sensor.ssh.SshCommandSensor
              brooklyn.config: { name: key, targetType: string, command: echo "$WORD-$PORT", shell.env: { WORD: $key } }
            - type: org.apache.brooklyn.core.sensor.http.HttpRequestSensor
              brooklyn.config: { name: size, uri: '$brooklyn:attributeWhenReady("main.uri")', jsonPath: "$.sizes[0]", period: 200ms }
        brooklyn.enrichers:
        - type: org.apache.brooklyn.enricher.stock.Aggregator
          brooklyn.config: { enricher.sourceSensor: main.uri, enricher.targetSensor: uris }
        - type: org.apache.brooklyn.enricher.stock.Joiner
          brooklyn.config: { enricher.sourceSensor: uris, enricher.targetSensor: text, separator: " " }
        - type: org.apache.brooklyn.enricher.stock.Aggregator
          brooklyn.config: { enricher.sourceSensor: key, enricher.targetSensor: keys }
      - type: server
        id: front
        brooklyn.initializers:
        - type: org.apache.brooklyn.core.effector.ssh.SshCommandEffector
          brooklyn.config:
            name: show
            parameters: { greeting: { defaultValue: hello } }
            shell.env: { KEYS: '$brooklyn:root().attributeWhenReady("all.keys")' }
            command: $brooklyn:formatString("echo $greeting $KEYS %s", sibling("pool").attributeWhenReady("text"))
      brooklyn.enrichers:
      - type: org.apache.brooklyn.enricher.stock.Propagator
        brooklyn.config: { producer: '$brooklyn:child("pool")', sensorMapping: { keys: all.keys } }
    `),
  });
  await home.ok('deploy', 'app.yaml');
  const units = await home.units();
  const members = [units['pool/0'], units['pool/1']];
  expect(members.map(({ ports }) => ports)).toEqual([{ http: 18741 }, { http: 18742 }]);
  for (const member of members)
    await expect.poll(() => httpText(member)).toContain(`"front":"${units['front/0'].address}"`);
  const uris = members.map(({ address, ports }) => `http://${address}:${ports.http}/`).join(' ');
  expect((await home.ok('run', 'front', 'show', 'greeting=hi')).stdout).toContain(
    `hi ["$key-18741","$key-18742"] ${uris}\n`,
  );
  await expect.poll(async () => (await home.unit('pool/1')).metrics).toEqual({ size: 7 });

  // A unit keeps its port, and a new one gets the lowest that is free.
  await home.ok('remove-unit', 'pool/0', '--yes');
  await home.ok('deploy', 'app.yaml');
  expect(await home.units()).toMatchObject({
    'pool/1': { ports: { http: 18742 } },
    'pool/2': { ports: { http: 18741 } },
  });
});

test('a polled sensor is waited for until it has a value', async () => {
  const home = sharedHome({
    'app.yaml': web(
      `
        launch.command: ''
        checkRunning.command: ''
        brooklyn.initializers:
        - type: org.apache.brooklyn.core.sensor.ssh.SshCommandSensor
          brooklyn.config:
            name: token
            targetType: string
            command: echo >>asked; case $(wc -l <asked) in 1) exit 1;; 2) ;; *) echo late;; esac
      `,
      `- { type: server, id: reader, env: { TOKEN: '$brooklyn:entity("web").attributeWhenReady("token")' } }`,
    ),
  });
  await home.ok('deploy', 'app.yaml');
  expect((await home.ok('exec', 'reader', '--', 'printenv', 'TOKEN')).stdout).toContain('late');
  expect((await home.ok('convert', 'app.yaml')).stdout).toContain('repair: "off"');
});

test('a process that dies at once fails the deploy, with no wait for the time-out', async () => {
  const home = sharedHome({ 'app.yaml': web('launch.command: false & echo $! >$PID_FILE; wait') });
  expect(await home.run('deploy', 'app.yaml')).toMatchObject({
    code: 1,
    stderr: expect.stringContaining('the start command left no process running'),
  });
});
