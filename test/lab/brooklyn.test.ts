// The netcat blueprints of Apache Brooklyn's guide, on hosts of the lab.
import { existsSync, readFileSync } from 'node:fs';
import { connect } from 'node:net';
import { join } from 'node:path';
import { beforeEach, expect, test } from 'vitest';
import { ROOT } from '../support/billet.ts';
import { newHome } from '../support/home.ts';
import { newHosts } from './hosts/support.ts';

const DIRECTORY = join(ROOT, '../shared/public/brooklyn/generic');
const netcat = (suffix) => join(DIRECTORY, `vanilla-bash-netcat${suffix}`);

beforeEach(({ skip }) => skip(!existsSync(DIRECTORY), `Brooklyn's blueprints are not in ${DIRECTORY}`));

/** What a listener says. netcat serves one connection, and ends with it. */
function greeting(address, port = 4321) {
  return new Promise((resolve) => {
    const socket = connect(port, address).setEncoding('utf8');
    socket.on('data', (text) => resolve(text) ?? socket.end());
    socket.on('error', () => undefined).on('close', () => resolve(undefined));
  });
}

test('each single server answers, the one with a restarter time after time', async () => {
  const { hosts, location } = await newHosts({});
  const [host] = hosts;
  const home = newHome();
  // One deployment goes from file to file, with a greeting or a port that shows the change.
  const where = ['--location', location('admin'), '--name', 'netcat'];
  const deploy = (suffix, ...flags) => home.ok('deploy', netcat(suffix), ...where, ...flags);
  const says = (text, port) => expect.poll(() => greeting(host.address, port)).toBe(`${text}\n`);

  await host.run(`cd /tmp; echo 'echo from a file | nc -l 4321' >start.sh; tar -czf netcat-server.tgz start.sh`);
  await deploy('-file.yaml');
  await says('from a file');
  await deploy('.yaml');
  await says('hello');
  await deploy('-port-parameter.yaml', '--input', 'message=given', '--input', 'netcat_port=4400+');
  await says('given', 4400);
  await deploy('-env.yaml');
  await says('hello');
  await deploy('-more-commands.yaml');
  await says('hello');
  await home.ok('stop', 'simple-netcat-server');
  const [{ dir }] = Object.values(await home.units());
  expect(await host.run(`cat ${dir}/DATE`)).toMatch(/^checkRunning\n.*stop\n$/s);

  await home.ok('destroy', 'netcat', '--yes');
  await deploy('-restarter.yaml');
  for (let visit = 0; visit < 3; visit++) await says('hello');
});

test('the client reaches the server, whose sensors show what it heard', async () => {
  const { location } = await newHosts({}, {});
  // The file leaves it to its reader to take the comment sign off the command for their system.
  const text = readFileSync(netcat('-w-client.yaml'), 'utf8').replace(/# (echo \$message \| nc -N)/, '$1');
  const home = newHome({ 'client.yaml': text });
  await home.ok('deploy', 'client.yaml', '--location', location());
  for (const params of [[], ['message=once more']]) {
    await expect
      .poll(async () => (await home.run('run', 'simple-pinger', 'sayHiNetcat', ...params)).stdout, { interval: 300 })
      .toContain('hello');
  }
  await expect
    .poll(async () => (await home.ok('run', 'netcat-server', 'output_all')).stdout, { interval: 300 })
    .toMatch(/hi netcat\n.*once more\n/s);
});

test("the cluster's members, from the catalog, each answer", async () => {
  const { location } = await newHosts({}, {}, {});
  const home = newHome();
  await home.ok('deploy', netcat('-cluster.yaml'), '--catalog', netcat('-catalog.bom'), '--location', location());
  const units = Object.values(await home.units());
  expect(new Set(units.map(({ address }) => address)).size).toBe(3);
  for (const { address } of units) await expect.poll(() => greeting(address, 8000)).toBe('hello from cluster member\n');
});
