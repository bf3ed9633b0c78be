import { readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { Peer } from '../../src/protocol/peer.ts';
import { connectToDaemon } from '../../src/system/daemon.ts';
import { httpText, kill, newHome } from '../support/home.ts';
import { blueprint, expectNothingLeft, server } from './support.ts';

async function deployed() {
  const home = newHome(blueprint({ web: server() }));
  await home.ok('deploy', 'app.yaml');
  const { instance, agent } = (await home.status()).machines[0];
  return { home, agent, unit: await home.unit('web/0'), folder: join(home.path, 'machines', instance, 'agent') };
}

async function call(folder) {
  const socket = await connectToDaemon(folder);
  onTestFinished(() => socket.destroy());
  return new Peer(socket, socket, { news() {}, output() {} });
}

test('an agent refuses another store and a lower epoch, and deletes a unit only by its id', async () => {
  const { home, unit, folder } = await deployed();
  await home.ok('controller', 'stop');
  const { store, epoch } = JSON.parse(readFileSync(join(folder, 'authority.json'), 'utf8')).state;

  const stranger = await call(folder);
  await expect(stranger.call('survey')).rejects.toThrow('not been accepted');
  await expect(stranger.call('hello', { store: 'another', epoch: 9 })).rejects.toThrow("another controller's store");
  await expect(stranger.call('hello', { store, epoch: epoch - 1 })).rejects.toThrow('a later controller');
  await expect(stranger.call('retire')).rejects.toThrow('not been accepted');

  const first = await call(folder);
  await first.call('hello', { store, epoch });
  await first.call('removeUnit', { id: 'abcdef', name: 'web/0', dir: `${unit.dir}-other` });
  await (await call(folder)).call('hello', { store, epoch });
  await first.closed;
  expect(await httpText(unit)).toBe('web/0');
  expect(await home.unit('web/0')).toEqual(unit);
});

test('a damaged state file fails its unit with the reason, and does not stop a destroy', async () => {
  const { home, agent, folder } = await deployed();
  const [id] = readdirSync(join(folder, 'units'));
  writeFileSync(join(folder, 'units', id, 'orders.json'), '{"format":');
  await kill(agent.pid);
  await expect
    .poll(() => home.unit('web/0'))
    .toMatchObject({ state: 'failed', message: expect.stringMatching(/orders\.json.*damaged/) });
  await home.ok('destroy', 'app', '--yes');
  await expectNothingLeft(home);
});

test('each damaged state file is named, and once it is moved away the service is taken on as it runs', async () => {
  const { home, unit, folder } = await deployed();
  const [id] = readdirSync(join(folder, 'units'));
  const messages = async () => {
    const { machines, applications } = await home.status();
    return `${machines[0].message} ${applications.web.units['web/0'].message}`;
  };
  const damages = {
    'authority.json': '',
    [`units/${id}/orders.json`]: '{"format":1}',
    [`units/${id}/progress.json`]: '\0\0\0',
  };
  for (const [name, content] of Object.entries(damages)) {
    const { agent } = (await home.status()).machines[0];
    writeFileSync(join(folder, name), content);
    await kill(agent.pid);
    await expect.poll(messages, { interval: 200 }).toContain(`${name}: it is damaged`);
    expect(await httpText(unit)).toBe('web/0');
    rmSync(join(folder, name));
    await expect.poll(() => home.unit('web/0'), { interval: 200 }).toMatchObject({ state: 'ready', pid: unit.pid });
  }
});
