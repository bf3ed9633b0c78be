// The provider against real LXD, at moments that the command line cannot aim for.
import { randomBytes } from 'node:crypto';
import { connect, createServer } from 'node:net';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { afterEach, expect, onTestFinished, test } from 'vitest';
import { nameOf } from '../../../src/providers/common/lxd/definition.ts';
import { openLxd } from '../../../src/providers/lxd/lxd.ts';
import { scratch } from '../../support/billet.ts';
import { sharedLxd, startLxd } from './support.ts';

const lxd = sharedLxd();
const { signal } = new AbortController();
const open = (settings = {}) => openLxd({ ...lxd.location, ...settings }).machines;
const newRequest = (more = {}) => ({
  token: randomBytes(16).toString('hex'),
  store: 'store',
  deployment: 'my_app',
  machine: '0',
  constraints: '',
  ...more,
});

afterEach(async () => {
  expect(await lxd.instances()).toEqual([]);
  expect(await lxd.profiles()).toEqual(['default']);
});

/** A way to LXD's socket that holds back the create call. `held` gives a function that sends it on, late. */
async function holdingCreate() {
  const socket = join(scratch(), 'socket');
  let hold;
  const held = new Promise((resolve) => {
    hold = resolve;
  });
  const server = createServer((client) => {
    const daemon = connect(lxd.location.socket).on('error', () => {});
    onTestFinished(() => daemon.destroy());
    daemon.pipe(client.on('error', () => {}));
    client.on('data', (bytes) => {
      if (!bytes.includes('POST /1.0/instances ')) return daemon.write(bytes);
      daemon.unpipe(client);
      hold(async () => {
        daemon.write(bytes);
        return String(await new Promise((resolve) => daemon.once('data', resolve).resume()));
      });
    });
  });
  await new Promise((resolve) => server.listen(socket, resolve));
  onTestFinished(() => server.close());
  return { socket, held };
}

/** Starts a create and loses it, as a controller that dies does. */
async function lostCreate(request) {
  const { socket, held } = await holdingCreate();
  const death = new AbortController();
  const creating = open({ socket }).create(request, death.signal);
  const deliver = await held;
  const reason = new Error('the controller has died');
  death.abort(reason);
  await expect(creating).rejects.toBe(reason);
  return deliver;
}

const tasks = async () =>
  ((await lxd.query('/operations?recursion=1')).running ?? []).filter((it) => it.class === 'task');

test('a machine has its tags, its limits and a fixed address', async () => {
  const request = newRequest({ constraints: 'cores=1 mem=1G root-disk=4G' });
  const { resource: instance } = await open().create(request, signal);
  expect(await lxd.query(`/instances/${instance.id}`)).toMatchObject({
    status: 'Running',
    profiles: ['default'],
    config: {
      'user.billet.token': request.token,
      'user.billet.store': 'store',
      'limits.cpu': '1',
      'limits.memory': '1024MiB',
    },
    devices: { root: { size: '4096MiB' }, eth0: { 'ipv4.address': instance.address } },
  });
  expect(await text(open().exec(instance, ['hostname', '-I'], signal).stdout)).toContain(instance.address);
  await open().release(request, signal);
});

test('a create that arrives after the release makes nothing', async () => {
  const request = newRequest();
  const deliver = await lostCreate(request);
  await open().release(request, signal);
  expect(await deliver()).toMatch(/profile.*(not found|doesn't exist)|Operation created/i);
  await expect.poll(tasks).toEqual([]);
});

test('a release during a create waits for it, and deletes what it made', async () => {
  const request = newRequest();
  const deliver = await lostCreate(request);
  expect(await deliver()).toContain('Operation created');
  await open().release(request, signal);
  expect(await tasks()).toEqual([]);
});

test('a container left half made by a crash of LXD is made again', async () => {
  const request = newRequest();
  const deliver = await lostCreate(request);
  await deliver();
  await lxd.host.run(
    'until [ -d "/var/lib/lxd/storage-pools/default/containers/$1/rootfs" ]; do sleep 0.01; done; kill -KILL $(cat /run/lxd.pid)',
    nameOf(request),
  );
  await expect(open().release(request, signal)).rejects.toThrow('cannot reach LXD');
  await startLxd(lxd.host);
  const { config } = await lxd.query(`/instances/${nameOf(request)}`);
  const { resource: instance } = await open().create(request, signal);
  expect((await lxd.query(`/instances/${instance.id}`)).config['volatile.uuid']).not.toBe(config['volatile.uuid']);
  await open().release(request, signal);
});

test("somebody else's instance with the same name is neither used nor deleted", async () => {
  const request = newRequest();
  await lxd.lxc('init', '--empty', nameOf(request));
  expect(await open().create(request, signal)).toEqual({
    outcome: 'rejected',
    reason: expect.stringContaining(`already has an instance named ${nameOf(request)}`),
  });
  await open().release(request, signal);
  expect(await lxd.instances()).toEqual([nameOf(request)]);
  await lxd.lxc('delete', nameOf(request));
});

test.each([
  [{ image: 'nothing' }, '', 'LXD has no image "nothing"'],
  [{ image: '/no/such.tar' }, '', 'cannot read the image /no/such.tar'],
  [{ image: '/etc/passwd' }, '', 'LXD says: Unsupported compression'],
  [{ profiles: ['default', 'absent'] }, '', 'LXD has no profile "absent"'],
  [{ profiles: [] }, '', 'give it no root disk'],
  [{}, 'image-id=other', 'LXD has no image "other"'],
  [{}, 'arch=s390x', 'cannot meet arch=s390x'],
  [{}, 'root-disk-source=absent', 'LXD says: '],
])('%j %s is refused, and leaves nothing', async (settings, constraints, reason) => {
  expect(await open(settings).create(newRequest({ constraints }), signal)).toEqual({
    outcome: 'rejected',
    reason: expect.stringContaining(reason),
  });
});
