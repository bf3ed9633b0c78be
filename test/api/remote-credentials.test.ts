// Which of a command's cloud variables cross the network to a remote controller.
import { expect, onTestFinished, test, vi } from 'vitest';
import { credentialsForRemote } from '../../src/cli/client/credentials.ts';
import { scratch } from '../support/billet.ts';

const [LOCAL, EC2, OPENSTACK] = [{ type: 'local' }, { type: 'ec2' }, { type: 'openstack' }];
const VARIABLES = { AWS_SECRET_ACCESS_KEY: 'aws', OS_AUTH_URL: 'https://keystone.invalid', OS_PASSWORD: 'os' };

test.for([
  ['no deployment', '/deployments', undefined, [EC2], []],
  ['an upload', '/blobs/00', undefined, [EC2], []],
  ['a local deployment', '/deployments/app/logs?lines=1', undefined, [LOCAL], []],
  ['a deployment on EC2', '/deployments/app', undefined, [EC2], ['aws']],
  ['a new blueprint for OpenStack', '/deployments/app/deploy', OPENSTACK, [], ['os']],
  ['a blueprint that names another location than its deployment', '/deployments/app/plan', EC2, [LOCAL], []],
  ['an audit', '/audit', undefined, [LOCAL, EC2], ['aws']],
  ['a viewer', '/deployments/app/deploy', EC2, undefined, []],
] as const)('the secrets that are sent for %s', async ([, path, planned, known, expected]) => {
  for (const [name, value] of Object.entries({ ...VARIABLES, HOME: scratch(), OS_CLOUD: '' })) vi.stubEnv(name, value);
  onTestFinished(() => void vi.unstubAllEnvs());
  const sent = await credentialsForRemote(path, planned, async () => known && [...known]);
  expect([sent.AWS_SECRET_ACCESS_KEY, sent.OS_PASSWORD].filter(Boolean)).toEqual(expected);
});
