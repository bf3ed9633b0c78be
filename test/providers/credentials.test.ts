// Which variables a command forwards, and which of them a deployment must wait for after a restart.
import { join } from 'node:path';
import Driver from 'libsql';
import { expect, test } from 'vitest';
import { LOCATION_TYPES } from '../../src/providers/location-types.ts';
import { blueprint } from '../deploy/support.ts';
import { newHome } from '../support/home.ts';

const EC2 = { type: 'ec2', region: 'us-east-1' };
const OPENSTACK = { type: 'openstack', cloud: 'work' };

test.each([
  [EC2, 'AWS_ACCESS_KEY_ID', true],
  [EC2, 'AWS_PROFILE', true],
  [EC2, 'AWS_CONFIG_FILE', true],
  [EC2, 'AWS_SHARED_CREDENTIALS_FILE', true],
  [EC2, 'AWS_WEB_IDENTITY_TOKEN_FILE', true],
  [EC2, 'AWS_CONTAINER_CREDENTIALS_RELATIVE_URI', true],
  [EC2, 'AWS_REGION', false],
  [EC2, 'AWS_DEFAULT_REGION', false],
  [EC2, 'AWS_ENDPOINT_URL', false],
  [EC2, 'AWS_PAGER', false],
  [EC2, 'SSH_AUTH_SOCK', false],
  [EC2, 'https_proxy', false],
  // Nothing else says where this location's machines are.
  [{ type: 'ec2' }, 'AWS_REGION', true],
  [OPENSTACK, 'OS_AUTH_URL', true],
  [OPENSTACK, 'OS_CLIENT_CONFIG_FILE', true],
  [OPENSTACK, 'OS_REGION_NAME', false],
  [OPENSTACK, 'OS_INTERFACE', false],
  [OPENSTACK, 'OS_CACERT', false],
  [OPENSTACK, 'NO_PROXY', false],
])('for %j, %s is forwarded, and its being a credential is %s', (location, name, isCredential) => {
  const forwarded = LOCATION_TYPES.credentialsFor(location, LOCATION_TYPES.forwardable({ [name]: 'x', EDITOR: 'vi' }));
  expect(forwarded).toEqual({ [name]: 'x' });
  expect(LOCATION_TYPES.hasCloudCredentials(location, forwarded)).toBe(isCredential);
});

test('a location gets only the variables of its own type', () => {
  const all = { AWS_PROFILE: 'p', OS_CLIENT_CONFIG_FILE: 'f', SSH_AUTH_SOCK: 's', https_proxy: 'x' };
  const namesFor = (location) => Object.keys(LOCATION_TYPES.credentialsFor(location, all)).sort();
  expect(namesFor({ type: 'local' })).toEqual([]);
  expect(namesFor({ type: 'ssh' })).toEqual(['SSH_AUTH_SOCK']);
  expect(namesFor(EC2)).toEqual(['AWS_PROFILE', 'SSH_AUTH_SOCK', 'https_proxy']);
  expect(namesFor(OPENSTACK)).toEqual(['OS_CLIENT_CONFIG_FILE', 'SSH_AUTH_SOCK', 'https_proxy']);
  // Nothing names an entry of the file.
  expect(namesFor({ type: 'openstack' })).toEqual(['SSH_AUTH_SOCK']);
  expect(LOCATION_TYPES.hasCloudCredentials(EC2, { OS_AUTH_URL: 'u' })).toBe(false);
});

test("a caller on another host cannot name a file or a proxy, or steer the controller's own credentials", () => {
  const keys = { AWS_ACCESS_KEY_ID: 'dummy-id', AWS_SECRET_ACCESS_KEY: 'dummy-secret' };
  const steering = { AWS_ENDPOINT_URL: 'u', AWS_CONTAINER_CREDENTIALS_FULL_URI: 'u', HTTPS_PROXY: 'u' };
  const paths = { AWS_CONFIG_FILE: 'f', OS_KEY: 'f', OS_CACERT: 'f', SSH_AUTH_SOCK: 'f' };
  expect(LOCATION_TYPES.withoutLocalOnly({ ...steering, ...paths, AWS_REGION: 'r' })).toEqual({ AWS_REGION: 'r' });
  expect(LOCATION_TYPES.withoutLocalOnly({ ...steering, ...keys })).toEqual({ ...keys, AWS_ENDPOINT_URL: 'u' });
});

test.each([
  ['settings alone', {}, undefined],
  ['a profile', { AWS_PROFILE: 'work' }, true],
])('a deploy with %s is recorded as needing credentials: %j %s', async (_, more, needsCredentials) => {
  // The malformed endpoint ends the deploy before the controller looks for credentials of its own.
  const env = { AWS_REGION: 'us-east-1', AWS_ENDPOINT_URL: 'nowhere', ...more };
  const home = newHome(blueprint({ web: {} }), { env });
  const { stderr } = await home.run('deploy', 'app.yaml', '--location', 'ec2:us-east-1');
  expect(stderr).toContain('AWS_ENDPOINT_URL is not an http or https URL');
  await home.ok('controller', 'stop');

  const db = new Driver(join(home.path, 'controller', 'billet.db'));
  const { record } = db.prepare('select record from deployments').get();
  db.close();
  expect(JSON.parse(record).needsCredentials).toBe(needsCredentials);
});
