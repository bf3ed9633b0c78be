import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { Peer } from '../../src/protocol/peer.ts';
import { connectToDaemon } from '../../src/system/processes/daemon.ts';
import { httpText, newHome } from '../support/home.ts';
import { blueprint, server } from './support.ts';

async function deployed() {
  const home = newHome(blueprint({ web: server() }));
  await home.ok('deploy', 'app.yaml');
  const { instance, agent } = (await home.status()).machines[0];
  return { home, agent, unit: await home.unit('web/0'), directory: join(home.path, 'machines', instance, 'agent') };
}

async function call(directory) {
  const socket = await connectToDaemon(directory);
  onTestFinished(() => socket.destroy());
  return new Peer(socket, socket, { statusUpdate() {}, output() {} });
}

test('an agent refuses another store and a lower epoch, and deletes a unit only by its id', async () => {
  const { home, unit, directory } = await deployed();
  await home.ok('controller', 'stop');
  const { store, epoch } = JSON.parse(readFileSync(join(directory, 'authority.json'), 'utf8')).state;

  const stranger = await call(directory);
  await expect(stranger.call('sync')).rejects.toThrow('not been accepted');
  await expect(stranger.call('hello', { store: 'another', epoch: 9 })).rejects.toThrow("another controller's store");
  await expect(stranger.call('hello', { store, epoch: epoch - 1 })).rejects.toThrow('a later controller');
  await expect(stranger.call('retire')).rejects.toThrow('not been accepted');

  const first = await call(directory);
  await first.call('hello', { store, epoch });
  await first.call('removeUnit', { id: 'abcdef', name: 'web/0', dir: `${unit.dir}-other` });
  await (await call(directory)).call('hello', { store, epoch });
  await first.closed;
  expect(await httpText(unit)).toBe('web/0');
  expect(await home.unit('web/0')).toEqual(unit);
});
