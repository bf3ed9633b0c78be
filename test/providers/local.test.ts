import { rmSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { openLocal } from '../../src/providers/local/local.ts';
import { blueprint } from '../deploy/support.ts';
import { scratch, writeFiles } from '../support/billet.ts';
import { isRunning, kill, newHome } from '../support/home.ts';
import { providerContract } from './contract.ts';
import { locationOf } from './support.ts';

describe('the contract', () =>
  providerContract(() => {
    const home = scratch();
    return { open: () => openLocal({ home, selfContained: true }) };
  }));

test('billet ssh runs a command in the directory of a unit, and audit finds what is stray or missing', async () => {
  const home = newHome(blueprint({ web: { units: 2 } }));
  await home.ok('deploy', 'app.yaml');
  const { dir } = await home.unit('web/1');
  expect(await home.run('ssh', 'web/1', '--', 'pwd; exit 3')).toMatchObject({ code: 3, stdout: `${dir}\n` });
  expect((await home.run('ssh', 'web')).stderr).toContain('has several units; pick one');
  expect((await home.run('ssh', '7')).stderr).toContain('there is no application, unit or machine "7"');
  expect((await home.ok('audit')).stdout).toBe('The locations match the records.\n');

  const { instance, agent } = (await home.status()).machines[0];
  await home.ok('controller', 'stop');
  writeFiles(home.path, { 'machines/old-0-0123abcd/note': '' });
  expect(await home.json('audit')).toMatchObject([{ kind: 'stray', location: 'local', place: 'old-0-0123abcd' }]);
  // An agent exits once its directory has gone, and the next connection makes the directory again. A frozen one stays connected.
  await expect.poll(async () => (await home.run('exec', 'web/0', '--', 'true')).code).toBe(0);
  process.kill(agent.pid, 'SIGSTOP');
  rmSync(join(home.path, 'machines', instance), { recursive: true });
  const findings = await home.json('audit');
  await kill(agent.pid);
  expect(findings[1]).toMatchObject({ kind: 'missing', deployment: 'app', machine: '0' });
});

test('a release ends the services of an agent that does not answer', async () => {
  const home = newHome(blueprint({ web: { service: { start: 'exec sleep 600' } } }));
  await home.ok('deploy', 'app.yaml');
  const [{ pid }, { machines }] = [await home.unit('web/0'), await home.status()];
  await home.ok('controller', 'stop');
  process.kill(machines[0].agent.pid, 'SIGSTOP');
  const instance = { id: machines[0].instance, agentDir: join(home.path, 'machines', machines[0].instance, 'agent') };
  await openLocal({ home: home.path, selfContained: true }).machines.release(
    { resource: instance },
    new AbortController().signal,
  );
  expect(isRunning(pid)).toBe(false);
});

test.each([
  ['{ type: local, image: base }', 'app.yaml:2:26: unknown key "image"; the local location has no settings'],
  ['{ type: local, runtime: {} }', 'unknown key "runtime"; the local location has no settings'],
  ['local:here', 'cannot read the location "local:here": write just "local"'],
])('the location %s is refused as the file is read', async (text, message) => {
  await expect(locationOf(text)).rejects.toThrow(message);
});
