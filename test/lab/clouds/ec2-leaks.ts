// The fault matrix on EC2, and the faults that are EC2's own.
import { expect, test } from 'vitest';
import { kill, newHome } from '../../support/home.ts';
import { connectEc2, failure } from './ec2.ts';
import { faultMatrix, operator, peek } from './matrix.ts';
import { IMAGES, tagOf } from './moto.ts';
import { all, text } from './xml.ts';

const SLOWLY = { interval: 500, timeout: 200_000 };

/** The first request that names a new group is refused, so for two steps it is the second that counts. */
const STEPS = {
  provisioning: {
    changes: [
      'ImportKeyPair',
      'CreateSecurityGroup',
      'AuthorizeSecurityGroupIngress#2',
      'CreateSecurityGroup#2',
      'RunInstances#2',
    ],
    reads: [
      'GetCallerIdentity',
      'DescribeSubnets',
      'DescribeInstanceTypes',
      'DescribeInstanceTypeOfferings',
      'DescribeImages',
      'DescribeKeyPairs',
      'DescribeSecurityGroups',
      'DescribeInstances',
    ],
  },
  releasing: {
    changes: ['TerminateInstances', 'DeleteSecurityGroup', 'DeleteSecurityGroup#2', 'DeleteKeyPair'],
    reads: ['DescribeSecurityGroups', 'DescribeInstances', 'DescribeVolumes', 'DescribeKeyPairs'],
  },
};

export function leakTests(moto) {
  let count = 0;
  faultMatrix({
    ...STEPS,
    machines: moto.machines,
    things: moto.things,
    async connect() {
      const connection = await connectEc2(moto);
      connection.ec2.refusesSpentTokens = count++ % 3 === 0;
      return { ...connection, isWaiting: () => connection.ec2.isWaiting };
    },
  });

  /** Runs each scenario on a deployment of its own, side by side on one controller. Nothing may be left. */
  async function sideBySide(scenarios) {
    const before = await moto.things();
    const home = newHome();
    const play = async ([name, scenario]) => {
      const connection = await connectEc2(moto);
      const one = { home, ...connection, ...operator(home, name, connection) };
      const deploy = () => one.ok('deploy', one.file, '--detach');
      const waiting = () => expect.poll(() => one.ec2.isWaiting, SLOWLY).toBe(true);
      await scenario({ ...one, deploy, waiting, destroy: (...flags) => one.ok('destroy', name, '--yes', ...flags) });
    };
    await Promise.all(Object.entries(scenarios).map(play));
    await expect.poll(moto.things, SLOWLY).toEqual(before);
    expect(await home.json('list')).toEqual([]);
  }

  const stepsOf = ({ changes, reads }) => new Set([...changes, ...reads].map((step) => step.split('#')[0]));
  const sprung = (trap) => expect.poll(() => trap.isSprung, SLOWLY).toBe(true);

  test('unknown outcomes are settled, and the matrix knows every step', () =>
    sideBySide({
      async steps({ proxy, deploy, waiting, destroy }) {
        await deploy();
        await waiting();
        expect(new Set(proxy.steps.splice(0))).toEqual(stepsOf(STEPS.provisioning));
        await destroy();
        expect(new Set(proxy.steps)).toEqual(stepsOf(STEPS.releasing));
      },
      async 'replies-dropped'({ name, proxy, deploy, waiting, destroy }) {
        const traps = STEPS.provisioning.changes.map((step) => proxy.trap(step, 'lost'));
        await deploy();
        for (const trap of traps) {
          await sprung(trap);
          trap.cut();
        }
        await waiting();
        expect(await moto.machines(name)).toHaveLength(1);
        await destroy();
      },
      async 'replay-refused'({ name, ec2, proxy, deploy, destroy }) {
        const trap = proxy.trap('RunInstances#2', 'late');
        await deploy();
        await sprung(trap);
        ec2.intercept = ({ Action }) => Action === 'RunInstances' && failure(400, 'InstanceLimitExceeded');
        await destroy();
        ec2.intercept = () => undefined;
        expect((await trap.deliver()).body).toContain('InvalidGroup.NotFound');
        expect(await moto.machines(name)).toEqual([]);
      },
      async 'replay-refused-and-hidden'({ name, ec2, proxy, deploy, destroy }) {
        const trap = proxy.trap('RunInstances#2', 'lost');
        await deploy();
        await sprung(trap);
        for (const instance of ec2.instances.values()) instance.hiddenFor = 4;
        ec2.intercept = ({ Action }) => Action === 'RunInstances' && failure(400, 'InstanceLimitExceeded');
        await destroy();
        expect(await moto.machines(name)).toEqual([]);
      },
      async 'group-denied'({ name, ec2, proxy, deploy, destroy }) {
        const trap = proxy.trap('RunInstances#2', 'late');
        await deploy();
        await sprung(trap);
        // All but the request in flight meet servers that have not heard of the group. Then that request arrives.
        let deletes = 0;
        ec2.intercept = ({ Action }) => {
          if (Action === 'DescribeSecurityGroups') return { status: 200, body: '<DescribeSecurityGroupsResponse/>' };
          if (Action === 'DeleteSecurityGroup' && ++deletes === 2) {
            ec2.intercept = () => undefined;
            void trap.deliver();
          }
          if (Action === 'DeleteSecurityGroup') return failure(400, 'InvalidGroup.NotFound');
          return Action === 'RunInstances' && failure(400, 'InstanceLimitExceeded');
        };
        await destroy();
        expect(ec2.instances.size).toBe(1);
        expect(await moto.machines(name)).toEqual([]);
      },
      async 'other-shells'({ name, home, location, file, deploy, waiting }) {
        await deploy();
        await waiting();
        const [theirs, expired] = [await connectEc2(moto), await connectEc2(moto)];
        theirs.ec2.account = '999999999999';
        expired.ec2.intercept = () => failure(400, 'ExpiredToken');
        const shell = (variables) => operator(home, name, { location, env: variables });
        await shell(theirs.env).ok('deploy', file, '--detach');
        await shell(expired.env).status();
        await shell(theirs.env).ok('destroy', name, '--yes');
        for (const { proxy } of [theirs, expired]) expect(new Set(proxy.steps)).toEqual(new Set(['GetCallerIdentity']));
      },
      async 'no-answer'({ name, ec2, proxy, deploy, destroy, status, home }) {
        const trap = proxy.trap('RunInstances#2', 'lost');
        await deploy();
        await sprung(trap);
        let refusals = 0;
        ec2.intercept = () => ++refusals && { status: 502, body: '<html>Bad gateway</html>' };
        expect((await destroy('--detach')).stderr).toContain('nothing restarts the controller');
        await expect.poll(() => refusals, SLOWLY).toBeGreaterThan(3);
        expect(await status()).toMatchObject({ state: 'destroying', machines: { 0: { state: 'releasing' } } });
        expect(await moto.machines(name)).toHaveLength(1);
        ec2.intercept = () => undefined;
        await expect
          .poll(() => peek(home, '/deployments'), SLOWLY)
          .not.toContainEqual(expect.objectContaining({ name }));
      },
      async purged({ ec2, deploy, waiting, destroy, proxy }) {
        const trap = proxy.trap('DeleteSecurityGroup', 'late');
        await deploy();
        await waiting();
        const destroying = destroy();
        await sprung(trap);
        for (const instance of ec2.instances.values()) instance.isPurged = true;
        trap.cut();
        await destroying;
      },
      async throttled({ name, ec2, deploy, waiting, destroy }) {
        const seen = new Set();
        ec2.intercept = ({ Action }) => seen.size < seen.add(Action).size && failure(503, 'RequestLimitExceeded');
        await deploy();
        await waiting();
        expect(await moto.machines(name)).toHaveLength(1);
        await destroy();
      },
      async stopped({ name, ok, deploy, waiting, status, destroy, json }) {
        await deploy();
        await waiting();
        await ok('stop', '--all', '-d', name);
        const [instance] = await moto.machines(name);
        expect(await status()).toMatchObject({
          machines: { 0: { state: 'provisioning', instance } },
          applications: { idle: { units: { 'idle/0': { state: 'stopped' } } } },
        });
        expect(await json('list')).toContainEqual({ name, state: 'deploying' });
        await destroy();
      },
    }));

  test('other credentials, or none, cannot make a machine look gone', async () => {
    const before = await moto.things();
    const home = newHome();
    const [ours, theirs] = [await connectEc2(moto), await connectEc2(moto)];
    theirs.ec2.account = '999999999999';
    const [owner, stranger] = [ours, theirs].map((connection) => operator(home, 'app', connection));
    await owner.ok('deploy', owner.file, '--detach');
    await expect.poll(() => ours.ec2.isWaiting).toBe(true);
    expect(await stranger.json('audit')).toEqual([]);

    // Others for the same account are taken, since those held may be about to expire.
    let signature = '';
    ours.ec2.intercept = ({ Action }, { headers }) => {
      if (Action === 'DescribeKeyPairs') signature = headers.authorization;
    };
    await operator(home, 'app', { ...ours, env: { ...ours.env, AWS_ACCESS_KEY_ID: 'renewed' } }).status();
    await expect.poll(() => home.run('audit').then(() => signature), SLOWLY).toContain('Credential=renewed/');

    await kill(await home.controllerPid());
    await expect
      .poll(async () => (await home.status()).machines[0].message, SLOWLY)
      .toMatch(/keeps a cloud's credentials only in memory/);
    expect(JSON.parse((await home.run('audit', '--json')).stdout)).toMatchObject([{ kind: 'unreachable' }]);
    const refused = await stranger.run('destroy', 'app', '--yes');
    expect(refused.code).toBe(1);
    expect(refused.stderr).toMatch(/belongs in the AWS account 123456789012 .* for the AWS account 999999999999/);
    expect(new Set(theirs.proxy.steps)).toEqual(new Set(['GetCallerIdentity']));

    // An abandoned machine is released once its own credentials are back.
    await stranger.ok('destroy', 'app', '--yes', '--force');
    expect(JSON.parse((await stranger.run('audit', '--json')).stdout)).toMatchObject([
      { kind: 'abandoned', place: (await moto.machines('app'))[0] },
    ]);
    await owner.run('audit');
    await expect.poll(moto.things, SLOWLY).toEqual(before);
    await expect.poll(async () => (await owner.run('audit')).code, SLOWLY).toBe(0);
  });

  test("a stranger's look-alikes are never touched, even by a cloud that drops its filters", () =>
    sideBySide({
      async app({ name, ec2, run, deploy, waiting, destroy }) {
        const before = await moto.things();
        await deploy();
        await waiting();
        const [ours] = await moto.instances(name);
        const tags = (type, changes) =>
          Object.fromEntries([
            ['TagSpecification.1.ResourceType', type],
            ...all(ours, 'tagSet/item').flatMap((tag, index) => [
              [`TagSpecification.1.Tag.${index + 1}.Key`, text(tag, 'key')],
              [`TagSpecification.1.Tag.${index + 1}.Value`, changes[text(tag, 'key')] ?? text(tag, 'value')],
            ]),
          ]);
        const launch = async (changes) => {
          const parameters = {
            ImageId: IMAGES.newest.ami_id,
            InstanceType: 't3.micro',
            MinCount: 1,
            MaxCount: 1,
            ClientToken: 'by-hand',
          };
          return text(
            await moto.call('RunInstances', { ...parameters, ...tags('instance', changes) }),
            'instancesSet/item/instanceId',
          );
        };
        const elsewhere = { 'billet:store': 'another' };
        const [copy, foreign] = [await launch({}), await launch(elsewhere)];
        const alike = `${tagOf(ours, 'Name')}-2`;
        const group = await moto.call('CreateSecurityGroup', {
          GroupName: alike,
          GroupDescription: alike,
          ...tags('security-group', elsewhere),
        });
        await moto.call('CreateKeyPair', { KeyName: alike, KeyType: 'ed25519', ...tags('key-pair', elsewhere) });
        const volume = await moto.call('CreateVolume', {
          Size: 1,
          AvailabilityZone: 'us-east-1a',
          ...tags('volume', elsewhere),
        });

        ec2.dropsFilters = true;
        expect(JSON.parse((await run('audit', '--json')).stdout)).toMatchObject([{ kind: 'stray', place: copy }]);
        await destroy();
        expect(await moto.machines(name)).toEqual([copy, foreign]);
        expect(await moto.things()).toEqual(
          expect.arrayContaining([
            ...before,
            `groupName ${alike}`,
            `keyName ${alike}`,
            `volumeId ${text(volume, 'volumeId')}`,
          ]),
        );

        for (const id of [copy, foreign]) await moto.call('TerminateInstances', { 'InstanceId.1': id });
        await moto.call('DeleteSecurityGroup', { GroupId: text(group, 'groupId') });
        await moto.call('DeleteKeyPair', { KeyName: alike });
        await moto.call('DeleteVolume', { VolumeId: text(volume, 'volumeId') });
      },
    }));
}
