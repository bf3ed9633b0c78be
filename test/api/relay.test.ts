import { randomBytes } from 'node:crypto';
import { join } from 'node:path';
import { setImmediate } from 'node:timers/promises';
import { expect, test } from 'vitest';
import { RelayLink } from '../../src/api/relay/link.ts';
import { Relay } from '../../src/api/relay/relay.ts';
import { openVault } from '../../src/api/startup/vault.ts';
import { LOCATION_TYPES } from '../../src/providers/location-types.ts';
import { scratch } from '../support/billet.ts';

/** Two ends, `a` and `b`. A member that is taken off `sessions` hears nothing more. */
function pair(answer, listen = (world, bus) => new RelayLink(world, bus, answer)) {
  const sessions = new Set(['a', 'b']);
  const [listeners, overheard] = [{}, []];
  const deliver = (to, text) => queueMicrotask(() => sessions.has(to) && listeners[to](text));
  const world = {
    locationTypes: LOCATION_TYPES,
    vault: openVault(join(scratch(), 'key')),
    random: (bytes) => randomBytes(bytes).toString('hex'),
    clock: { after: (_, then) => setTimeout(then, 1).unref() },
    store: { leases: { members: async () => [...sessions].map((session) => ({ session })) } },
  };
  const [link] = ['a', 'b'].map((name) => {
    const send = (to, text) => {
      overheard.push([to, text]);
      deliver(to, text);
    };
    const onMessage = (listener) => Object.assign(listeners, { [name]: listener });
    const bus = { session: () => name, send, onMessage };
    return name === 'a' ? new RelayLink(world, bus, answer) : listen(world, bus);
  });
  const ask = (question, sink = async () => {}, signal = new AbortController().signal) =>
    link.request('b', question, sink, signal);
  return { ask, sessions, overheard, deliver };
}

test('messages that come again, or are noise, do nothing', async () => {
  const asked = [];
  const { ask, overheard, deliver } = pair(async (question) => asked.push(question));
  expect(await ask('destroy')).toBe(1);
  for (const [to, text] of [...overheard, ['b', ''], ['b', 'noise']]) deliver(to, text);
  await setImmediate();
  expect(asked).toEqual(['destroy']);
});

test('a slow reader holds the writer back, and one that leaves ends it', async () => {
  let [written, ended] = [0, false];
  const { ask } = pair(async (_, send, signal) => {
    for (; written < 1000 && !signal.aborted; written++) await send(written);
    ended = true;
  });
  const leaving = new AbortController();
  const answer = ask('logs', () => new Promise(() => {}), leaving.signal);
  await setImmediate();
  expect(written).toBe(64);
  leaving.abort();
  await expect(answer).rejects.toThrow('aborted');
  await expect.poll(() => ended).toBe(true);
});

test('when the other end goes, the sender learns whether it may have acted', async () => {
  const { ask, sessions } = pair(() => new Promise(() => sessions.delete('b')));
  await expect(ask('first')).rejects.toMatchObject({ delivered: true });
  await expect(ask('second')).rejects.toMatchObject({ delivered: false });
});

test('a socket or a file is forwarded only from the same host', async () => {
  const echo = async ({ credentials }) => credentials;
  const { ask } = pair(undefined, (world, bus) => new Relay({ env: world }, { member: { host: 'here' } }, bus, echo));
  const credentials = { SSH_AUTH_SOCK: '/tmp/agent', AWS_CONFIG_FILE: '/tmp/config', AWS_SESSION_TOKEN: 'dummy' };
  expect(await ask({ host: 'here', question: { credentials } })).toEqual({ value: credentials });
  expect(await ask({ host: 'there', question: { credentials } })).toEqual({ value: { AWS_SESSION_TOKEN: 'dummy' } });
});

test('a request waits for a controller that is between two sessions', async () => {
  const lease = { deployment: 'shop', holder: 'b', epoch: 2, used: true, holderAlive: true };
  const members = ['a', 'b'].map((name) => ({ name, session: name }));
  let isConnected = false;
  const session = () => {
    if (!isConnected) throw new Error('no connection');
    return 'a';
  };
  const world = {
    store: { leases: { find: async () => lease, members: async () => members } },
    clock: { now: () => 0, after() {} },
    random: () => 'id',
    vault: { seal: (text) => text, open: (text) => text },
  };
  let hear = (_: string) => {};
  const bus = {
    session,
    onMessage(listener) {
      hear = listener;
    },
    send: () => hear(JSON.stringify({ to: 'a', frame: { kind: 'result', id: 'id', result: { value: 'from b' } } })),
  };
  const relay = new Relay(
    { env: world },
    { member: { name: 'a', session }, holds: () => false },
    bus,
    async () => 'from a',
  );
  relay.pause = async () => {
    isConnected = true;
  };
  expect(await relay.sendToOwner({ deployment: 'shop', signal: new AbortController().signal })).toBe('from b');
});
