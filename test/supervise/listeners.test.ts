import { once } from 'node:events';
import { connect, createServer } from 'node:net';
import { expect, onTestFinished, test } from 'vitest';
import { hasConnections } from '../../src/supervise/processes/listeners.ts';
import { unitFixture } from './support.ts';

test("a port's connections count until they end, and on a shared host only at the unit's address", async () => {
  const { address } = unitFixture();
  const server = createServer((socket) => socket.resume());
  await once(server.listen(0, address), 'listening');
  onTestFinished(() => void server.close());
  const { port } = server.address();
  const inUse = (at, sharesHost = true) => hasConnections({ address: at, sharesHost }, [port]);
  expect(await inUse(address)).toBe(false);

  const client = connect(port, address);
  await once(client, 'connect');
  expect([await inUse(address), await inUse('127.0.0.2'), await inUse('127.0.0.2', false)]).toEqual([
    true,
    false,
    true,
  ]);
  client.end();
  await expect.poll(() => inUse(address)).toBe(false);
});
