// What goes wrong with no fault in the network: the cloud says no, or somebody else has been at work.
import { execFileSync } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { createConnection } from 'node:net';
import { join } from 'node:path';
import { pipeline } from 'node:stream';
import { createServer } from 'node:tls';
import { expect, onTestFinished, test } from 'vitest';
import { kill, newHome } from '../../support/home.ts';
import { operator } from '../clouds/matrix.ts';
import { newProject } from './cloud.ts';
import { connect, variablesFor } from './gateway.ts';

async function prepare() {
  const project = await newProject();
  const connection = await connect(project);
  const home = newHome();
  /** What the deploy printed. It must fail, and leave nothing. */
  const refused = async (name, { location, env, constraints }) => {
    const settings = { location: { ...connection.location, ...location }, env: { ...connection.env, ...env } };
    const one = operator(home, name, settings, { idle: { constraints } });
    const { code, stderr } = await one.run('deploy', one.file);
    expect(code).toBe(1);
    expect(await project.things()).toEqual([]);
    return stderr;
  };
  return { project, connection, home, refused };
}

export function refusals() {
  test("a deploy fails with the cloud's reason, and leaves nothing", async () => {
    const { project, refused } = await prepare();
    const complaint = await refused('password', { env: { OS_PASSWORD: 'mistyped' } });
    expect(complaint).toContain(
      'cannot log in with the OS_* variables: The request you have made requires authentication',
    );
    expect(complaint).not.toContain('mistyped');
    expect(await refused('image', { location: { image: 'debian' } })).toContain(
      'the cloud has no image "debian"; it has cirros, debian-12, rescue, twin',
    );
    expect(await refused('twin', { location: { image: 'twin' } })).toContain('more than one image "twin"');
    expect(await refused('zone', { constraints: 'zones=mars' })).toContain('availability zone is not available');
    expect(await refused('error', { constraints: 'instance-type=nowhere' })).toContain(
      'did not start: No valid host was found',
    );
    expect(await refused('silent', { location: { 'boot-timeout': '1s' } })).toContain('was not up after 1s');
    await project.admin('compute', 'PUT', `/os-quota-sets/${project.id}`, { quota_set: { cores: 1 } });
    const [{ id }] = (await project.call('image', 'GET', '/images?name=cirros')).images;
    expect(await refused('quota', { constraints: `image-id=${id}` })).toContain('Quota exceeded for cores');
  });

  test('a cloud with an authority of its own is trusted only when that is named', async () => {
    const { connection, home, refused } = await prepare();
    const flags =
      'req -x509 -nodes -newkey ed25519 -subj /CN=lab -addext subjectAltName=IP:127.0.0.1 -keyout key -out ca.pem';
    execFileSync('openssl', flags.split(' '), { cwd: home.directory, stdio: 'ignore' });
    const [key, cert] = ['key', 'ca.pem'].map((name) => readFileSync(join(home.directory, name)));
    const front = createServer({ key, cert }, (outer) => {
      const inner = createConnection(Number(new URL(connection.url).port), '127.0.0.1');
      pipeline(outer, inner, outer, () => {});
    });
    await once(front.listen(0, '127.0.0.1'), 'listening');
    onTestFinished(() => void front.close());

    const OS_AUTH_URL = `https://127.0.0.1:${front.address().port}/identity/v3`;
    const attempt = (name, env) => refused(name, { location: { image: 'none' }, env: { OS_AUTH_URL, ...env } });
    expect(await attempt('untrusted', {})).toContain('self-signed certificate; name its authority');
    expect(connection.proxy.steps).toEqual([]);
    expect(await attempt('trusted', { OS_CACERT: 'ca.pem' })).toContain('no image "none"');
    expect(await attempt('unchecked', { OS_INSECURE: 'true' })).toContain('no image "none"');
  });

  test("a stranger's look-alikes, another project, a spoiled token and a lock deceive nobody", async () => {
    const { project, connection, home } = await prepare();
    const { call } = project;
    const one = operator(home, 'shop', connection);
    await one.ok('deploy', one.file, '--detach');
    const isActive = async () => (await project.servers())[0]?.state === 'active';
    await expect.poll(isActive, { interval: 1000, timeout: 200_000 }).toBe(true);
    const ours = await project.things();

    // The same names. One server has the tags of another controller, and one those of a machine that is not on record.
    const [server] = await call.list('compute', '/servers/detail', 'servers');
    const [{ network_id, description }] = await call.list('network', `/ports?device_id=${server.id}`, 'ports');
    const [store, token] = server.tags.toSorted();
    const twin = { name: server.name, imageRef: server.image.id, networks: 'none' };
    const [{ id: flavorRef }] = (await call.list('compute', '/flavors', 'flavors')).filter(
      ({ name }) => name === 'small',
    );
    await call.make('compute', 'server', { ...twin, flavorRef, tags: ['billet-store=another', token] });
    const stray = await call.make('compute', 'server', {
      ...twin,
      flavorRef,
      tags: [store, 'billet-token=0123456789'],
    });
    await call.make('network', 'port', { name: server.name, network_id, description: `copy of ${description}` });
    await call.make('network', 'security_group', { name: server.security_groups[0].name });
    const strangers = (await project.things()).filter((thing) => !ours.includes(thing));
    expect(strangers).toHaveLength(4);

    connection.spoilTokens();
    const findings = JSON.parse((await one.run('audit', '--json')).stdout);
    expect(findings).toMatchObject([{ kind: 'stray', place: stray.id }]);
    expect(connection.proxy.steps.filter((step) => step === 'POST tokens')).toHaveLength(2);

    const messages = async (who) => JSON.stringify((await who.status()).machines);
    const other = await newProject();
    const outsider = operator(home, 'shop', { ...connection, env: variablesFor(connection.url, other) });
    await call('compute', 'POST', `/servers/${server.id}/action`, { lock: null });
    // A controller that has the right credentials keeps them.
    await kill(await home.controllerPid());
    await outsider.ok('destroy', 'shop', '--yes', '--detach');
    await expect
      .poll(() => messages(outsider), { interval: 500 })
      .toContain(`it belongs in the OpenStack project ${project.id}`);
    await expect.poll(() => messages(one), { interval: 500 }).toContain('is locked');
    expect(await project.things()).toEqual(expect.arrayContaining(ours.filter((thing) => !thing.startsWith('key'))));

    await call('compute', 'POST', `/servers/${server.id}/action`, { unlock: null });
    await one.ok('destroy', 'shop', '--yes');
    expect(await project.things()).toEqual(strangers);
  });
}
