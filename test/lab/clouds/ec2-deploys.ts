// Deploying on EC2 through the built command. Lab hosts play the instances.
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { blueprint, server } from '../../deploy/support.ts';
import { httpText, newHome } from '../../support/home.ts';
import { newHosts } from '../hosts/support.ts';
import { IMAGE, reaches, startLxd } from '../lxd/support.ts';
import { connectEc2, failure, KEYS } from './ec2.ts';
import { guestsOn } from './guests.ts';
import { operator, peek } from './matrix.ts';
import { IMAGES } from './moto.ts';
import { all, text } from './xml.ts';

const SLOWLY = { interval: 1000, timeout: 200_000 };
const MACHINE_ENTITY = `location: aws-ec2:us-east-1
services:
- type: org.apache.brooklyn.entity.machine.MachineEntity
`;

/** All that the controller has written: its database, its log and the rest. */
function keptIn(home) {
  const directory = join(home.path, 'controller');
  const files = readdirSync(directory, { withFileTypes: true }).filter((entry) => entry.isFile());
  return files.map(({ name }) => readFileSync(join(directory, name), 'latin1')).join('');
}

export function deployTests(moto) {
  async function withGuests(kinds, settings) {
    const { network, hosts } = await newHosts(...kinds);
    const connection = await connectEc2(moto, settings);
    connection.ec2.boot = guestsOn(network, hosts);
    return { hosts, ...connection, home: newHome({}, { env: connection.env }), before: await moto.things() };
  }

  /** What an instance lets in, as the backend has it. */
  async function rulesOf(id) {
    const [instance] = all(
      await moto.call('DescribeInstances', { 'InstanceId.1': id }),
      'reservationSet/item/instancesSet/item',
    );
    const ids = all(instance, 'networkInterfaceSet/item/groupSet/item').map((group) => text(group, 'groupId'));
    const groups = all(await moto.call('DescribeSecurityGroups'), 'securityGroupInfo/item').filter((group) =>
      ids.includes(text(group, 'groupId')),
    );
    const rules = groups.flatMap((group) =>
      all(group, 'ipPermissions/item').flatMap((rule) => [
        ...all(rule, 'ipRanges/item').map((range) => `${text(rule, 'fromPort')} from ${text(range, 'cidrIp')}`),
        ...all(rule, 'groups/item').map(
          (peer) =>
            `${text(rule, 'ipProtocol')} from ${text(peer, 'groupId') === text(group, 'groupId') ? 'itself' : 'another'}`,
        ),
      ]),
    );
    return rules.sort();
  }

  test('the TCP ports that an exposed charm opens are let in', async () => {
    const { location, home } = await withGuests([{}]);
    home.write({
      'web/metadata.yaml': 'name: web',
      'web/hooks/start': '#!/bin/sh\nopen-port 8080; open-port 53/udp',
      ...blueprint({ web: { charm: './web', expose: true } }, { location }),
    });
    await home.ok('deploy', 'app.yaml');
    const { instance } = (await home.status()).machines[0];
    expect(await rulesOf(instance)).toEqual(['-1 from itself', '22 from 0.0.0.0/0', '8080 from 0.0.0.0/0']);
    await home.ok('destroy', 'app', '--yes');
  });

  test('ssh-from is changed although the machine cannot be reached', async () => {
    const { hosts, location, home } = await withGuests([{}]);
    home.write(blueprint({ idle: {} }, { location }));
    await home.ok('deploy', 'app.yaml');
    await hosts[0].halt();
    await expect.poll(async () => (await peek(home, '/deployments/app')).machines[0].state, SLOWLY).toBe('lost');
    home.write(blueprint({ idle: {} }, { location: { ...location, 'ssh-from': '192.0.2.0/24' } }));
    await home.ok('deploy', 'app.yaml', '--detach');
    const [instance] = await moto.machines('app');
    await expect.poll(() => rulesOf(instance), SLOWLY).toEqual(['-1 from itself', '22 from 192.0.2.0/24']);
    await home.ok('destroy', 'app', '--yes');
  });

  test('a service is deployed, exposed, found deleted, replaced and destroyed', async () => {
    const { hosts, ec2, proxy, location, home, before } = await withGuests([{}, {}, {}], {
      'ssh-from': '10.77.0.0/16',
    });
    const write = (web) => home.write(blueprint({ web: server(web), db: server() }, { location }));
    const machineOf = async (unit) => {
      const { machines, applications } = await peek(home, '/deployments/app');
      return machines[applications[unit.split('/')[0]].units[unit].machine];
    };
    write({ expose: ['http'] });
    await home.ok('deploy', 'app.yaml');
    const [web, db] = [await machineOf('web/0'), await machineOf('db/0')];
    expect(await httpText(await home.unit('web/0'))).toBe('web/0');
    const closed = ['-1 from itself', '22 from 10.77.0.0/16'];
    expect([await rulesOf(web.instance), await rulesOf(db.instance)]).toEqual([
      [...closed, '8080 from 0.0.0.0/0'],
      closed,
    ]);
    const launches = [web, db].map(({ instance }) => ec2.instances.get(instance).parameters);
    expect(launches[0]).toMatchObject({
      ImageId: IMAGES.newest.ami_id,
      InstanceType: 't3.micro',
      KeyName: launches[1].KeyName,
    });
    expect(launches[0]['NetworkInterface.1.SubnetId']).not.toBe(launches[1]['NetworkInterface.1.SubnetId']);

    // The key in the user data, which any process there can read, is no longer the host's, and was never stored.
    const bootKey = JSON.parse(atob(launches[0].UserData).split('\n')[1]).ssh_keys;
    const { stdout } = await home.ok(
      'ssh',
      'web/0',
      '--',
      'sh',
      '-c',
      'id -un; ssh-keygen -yf /etc/ssh/ssh_host_ed25519_key',
    );
    expect(stdout).toMatch(/^root\nssh-ed25519 /);
    expect(stdout).not.toContain(bootKey.ed25519_public);
    expect(keptIn(home)).toContain(web.instance);
    for (const secret of [...Object.values(KEYS), bootKey.ed25519_private.split('\n')[3], launches[0].UserData])
      expect(keptIn(home)).not.toContain(secret);

    location['ssh-from'] = ['10.77.9.9/17', '192.0.2.1/32'];
    write({});
    await home.ok('deploy', 'app.yaml');
    expect(await rulesOf(web.instance)).toEqual(['-1 from itself', '22 from 10.77.0.0/17', '22 from 192.0.2.1/32']);
    expect(await home.json('audit')).toEqual([]);

    // One is stopped and started, and so gets another public address. The other is deleted.
    const [moved, deleted] = [db, web].map(({ instance }) => ec2.instances.get(instance));
    moved.publicAddress = moved.host.address.replace(/\d+$/, '99');
    await moved.host.run(
      'ip address add "$1/32" dev eth0; ip address delete "$2/24" dev eth0; ip route add "$3" dev eth0',
      moved.publicAddress,
      db.address,
      db.address.replace(/\d+$/, '0/24'),
    );
    await ec2.end(deleted.id);
    await expect
      .poll(() => machineOf('web/0'), SLOWLY)
      .toMatchObject({ state: 'lost', message: expect.stringMatching(/has been deleted, and not by billet/) });
    await expect.poll(() => moved.host.run('ss -Htn state established'), SLOWLY).toContain(`${moved.publicAddress}:22`);
    await home.ok('ssh', 'db/0', '--', 'true');
    await moved.host.run('ip address add "$1/24" dev eth0', db.address);
    await expect.poll(async () => (await machineOf('db/0')).state, SLOWLY).toBe('running');
    expect(JSON.parse((await home.run('audit', '--json')).stdout)).toMatchObject([
      { kind: 'missing', place: web.instance },
    ]);
    await home.ok('deploy', 'app.yaml');
    expect(await home.units()).toEqual({
      'db/0': expect.anything(),
      'web/1': expect.objectContaining({ state: 'ready', address: hosts[2].address }),
    });

    // Termination protection holds the destroy up, and does not fool it.
    moved.isProtected = true;
    const held = await home.run('destroy', 'app', '--yes');
    expect(held).toMatchObject({ code: 1, stderr: expect.stringContaining('may not be terminated') });
    expect(await moto.machines('app')).toEqual([db.instance]);
    const trap = proxy.trap('DeleteKeyPair', 'lost');
    moved.isProtected = false;
    await expect.poll(() => trap.isSprung).toBe(true);
    trap.cut();
    await expect.poll(() => peek(home, '/deployments'), SLOWLY).toEqual([]);
    expect(await moto.things()).toEqual(before);
  });

  test("Brooklyn's MachineEntity deploys as written, on a host with systemd and no Node", async () => {
    const { hosts, home, before } = await withGuests([{ node: false, systemd: true }]);
    home.write({ 'vm.yaml': MACHINE_ENTITY });
    await home.ok('deploy', 'vm.yaml');
    expect(await home.status()).toMatchObject({
      state: 'ready',
      machines: { 0: { state: 'running', address: hosts[0].address } },
    });
    await home.ok('destroy', 'vm', '--yes');
    expect(await moto.things()).toEqual(before);
  });

  test('containers on an instance are reached from another', async () => {
    const { hosts, ec2, location, home, before } = await withGuests([{}, {}], { 'container-image': IMAGE });
    const rest = { location, machines: { 0: {} } };
    await startLxd(hosts[0]);
    home.write(blueprint({ inner: server({ to: ['lxd:0'] }) }, rest));
    await home.ok('deploy', 'app.yaml');
    home.write(blueprint({ inner: server({ to: ['lxd:0'] }), outer: server() }, rest));
    await home.ok('deploy', 'app.yaml');
    expect(await reaches(home, 'outer/0', 'inner/0')).toBe(true);
    expect(await home.json('audit')).toEqual([]);
    // The container's host is gone by the time that it is to be released.
    await ec2.end((await home.status()).machines[0].instance);
    await home.ok('destroy', 'app', '--yes');
    expect(await moto.things()).toEqual(before);
  });

  test('constraints choose the type, the image and the zone', async () => {
    const before = await moto.things();
    const connection = await connectEc2(moto, { 'public-address': false });
    const cases = {
      'mem=256M': { InstanceType: 't3.nano', 'NetworkInterface.1.AssociatePublicIpAddress': 'false' },
      'cores=4 root-disk=50G': { InstanceType: 'c7i.xlarge', 'BlockDeviceMapping.1.Ebs.VolumeSize': '50' },
      'mem=9G allocate-public-ip=true': {
        InstanceType: 'm7i.xlarge',
        'NetworkInterface.1.AssociatePublicIpAddress': 'true',
      },
      'arch=arm64': { InstanceType: 't4g.micro', ImageId: IMAGES.arm.ami_id },
      [`instance-type=t2.micro zones=us-east-1a image-id=${IMAGES.older.ami_id}`]: {
        InstanceType: 't2.micro',
        ImageId: IMAGES.older.ami_id,
      },
    };
    const applications = Object.fromEntries(
      Object.keys(cases).map((constraints, index) => [`a${index}`, { constraints }]),
    );
    const home = newHome();
    const one = operator(home, 'sizes', connection, applications);
    await one.ok('deploy', one.file, '--detach');
    const unstarted = async () =>
      Object.values((await peek(home, '/deployments/sizes')).machines).filter(
        ({ instance, state }) => !instance && state !== 'failed',
      );
    await expect.poll(unstarted, SLOWLY).toEqual([]);
    const { machines, applications: placed } = await one.status();
    expect(Object.values(machines).filter(({ state }) => state === 'failed')).toEqual([]);
    const instances = Object.keys(applications).map((name) =>
      connection.ec2.instances.get(machines[placed[name].units[`${name}/0`].machine].instance),
    );
    expect(instances.map(({ parameters }) => parameters)).toMatchObject(Object.values(cases));
    expect(instances.map(({ item }) => text(item, 'placement/availabilityZone') === 'us-east-1a')).toEqual([
      false,
      false,
      false,
      false,
      true,
    ]);
    await one.ok('destroy', 'sizes', '--yes');
    expect(await moto.things()).toEqual(before);
  });

  test("a refusal ends the deploy with the cloud's reason, and leaves nothing", async () => {
    const { network, hosts } = await newHosts({}, {});
    const before = await moto.things();
    const home = newHome();
    const answering = (action, ...reply) => ({ intercept: ({ Action }) => Action === action && failure(...reply) });
    const cases = [
      [
        /AWS was not able to validate \*\*\* \(AuthFailure\)/,
        answering('GetCallerIdentity', 401, 'AuthFailure', `AWS was not able to validate ${KEYS.AWS_ACCESS_KEY_ID}`),
      ],
      [
        /You have asked for too many \(VcpuLimitExceeded\)/,
        answering('RunInstances', 400, 'VcpuLimitExceeded', 'You have asked for too many.'),
      ],
      [/InsufficientInstanceCapacity/, answering('RunInstances', 500, 'InsufficientInstanceCapacity')],
      [/did not start: Client.VolumeLimitExceeded/, { launchFailure: 'Client.VolumeLimitExceeded' }],
      [/image ami-0000000000000dead.*InvalidAMIID/, {}, { image: 'ami-0000000000000dead' }],
      [/InvalidSubnetID.NotFound/, {}, { subnets: ['subnet-0000dead'] }],
      [/no x86_64 instance type in us-east-1 meets the constraints "cores=999"/, {}, {}, 'cores=999'],
      [/no subnet in eu-west-1a; choose from us-east-1a, /, {}, {}, 'zones=eu-west-1a'],
      [/was not up after 1s \(the cloud (is still starting|does not list) it\)/, {}, { 'boot-timeout': '1s' }],
      // Without cloud-init it has another key, as an impostor would.
      [/lacks the host key that billet gave/, { boot: () => hosts[0], isPrompt: true }, { 'boot-timeout': '1s' }],
      [
        /refused the login as nobody-here/,
        { boot: guestsOn(network, [hosts[1]]), isPrompt: true },
        { 'boot-timeout': '1s', user: 'nobody-here' },
      ],
    ];
    const refused = await Promise.all(
      cases.map(async ([reason, behaviour, settings, constraints], index) => {
        const connection = await connectEc2(moto, settings);
        Object.assign(connection.ec2, behaviour);
        const one = operator(home, `refused-${index}`, connection, { idle: { constraints } });
        expect(await one.run('deploy', one.file)).toMatchObject({ code: 1, stderr: expect.stringMatching(reason) });
        return { ...one, ...connection };
      }),
    );
    expect(await moto.things()).toEqual(before);

    // The next deploy tries again, with a token of its own.
    const { ec2, ok, file, name } = refused[3];
    ec2.launchFailure = undefined;
    await ok('deploy', file, '--detach');
    await expect.poll(() => ec2.instances.size).toBe(2);
    await ok('destroy', name, '--yes');
    expect(await moto.things()).toEqual(before);
    expect(keptIn(home)).not.toContain(KEYS.AWS_ACCESS_KEY_ID);
  });
}
