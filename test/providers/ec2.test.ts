// What needs no emulator: the location, the credential chain, and what each kind of answer means.
import { createServer } from 'node:http';
import { join } from 'node:path';
import { expect, onTestFinished, test, vi } from 'vitest';
import { smallestSize } from '../../src/providers/common/cloud/sizes.ts';
import { CALL_TIMEOUT_MS } from '../../src/providers/common/cloud/waiting.ts';
import { Api } from '../../src/providers/ec2/client/api.ts';
import { findKeys } from '../../src/providers/ec2/client/credentials.ts';
import { transportFor } from '../../src/providers/ec2/client/transport.ts';
import { scratch } from '../support/billet.ts';
import { locationOf } from './support.ts';

const { signal } = new AbortController();
const KEYS = { AWS_ACCESS_KEY_ID: 'dummy-id', AWS_SECRET_ACCESS_KEY: 'dummy-secret', AWS_SESSION_TOKEN: 'dummy-token' };

async function listening(answer) {
  const server = createServer(answer);
  await new Promise((resolve) => server.listen(0, '127.0.0.1', resolve));
  onTestFinished(() => server.close().closeAllConnections());
  return `http://127.0.0.1:${server.address().port}`;
}

test('a location that has been read reads the same again', async () => {
  const location = await locationOf(
    '{ type: ec2, region: us-gov-west-1, subnets: subnet-1, ssh-from: 192.0.2.0/24, boot-timeout: 90, public-address: no }',
  );
  expect(location).toEqual({
    type: 'ec2',
    region: 'us-gov-west-1',
    subnets: ['subnet-1'],
    'ssh-from': ['192.0.2.0/24'],
    'boot-timeout': '90',
    'public-address': false,
  });
  expect(await locationOf(JSON.stringify(location))).toEqual(location);
});

test.each([
  ['ec2:us-east-1a', 'cannot read the region "us-east-1a"'],
  ['{ type: ec2, region: a.example/ }', 'a region, such as us-east-1'],
  ['{ type: ec2, subnet: a }', 'did you mean "subnets"'],
  ['{ type: ec2, ssh-from: [192.0.2.0/33] }', 'an IPv4 range'],
  ['{ type: ec2, ssh-from: [] }', 'ssh-from'],
  ['{ type: ec2, container-image: "mine:base" }', 'billet knows the remotes'],
  ['{ type: ec2, boot-timeout: soon }', 'a duration'],
  ['{ type: ec2, user: -oProxyCommand=x }', "a user's name"],
])('the location %s is refused at its place', async (text, message) => {
  const error = await locationOf(text).catch((thrown) => thrown);
  expect(error.message).toMatch(/app\.yaml:2:\d+: /);
  expect(error.message).toContain(message);
});

test('the smallest size has a gigabyte, unless less is asked for or there is no more', () => {
  const sizes = [
    { name: 'large', cores: 4, mem: 4096, disk: 80 },
    { name: 'tiny', cores: 1, mem: 512, disk: 5 },
    { name: 'small', cores: 1, mem: 1024, disk: 20 },
  ];
  const pick = (constraints, from = sizes) => smallestSize(from, constraints, 'size').name;
  const asked = ['', 'mem=100M', 'cores=2', 'root-disk=21M', 'instance-type=tiny'];
  expect(asked.map((constraints) => pick(constraints))).toEqual(['small', 'tiny', 'large', 'large', 'tiny']);
  expect(pick('', [sizes[1]])).toBe('tiny');
  expect(() => pick('instance-type=tiny mem=1G')).toThrow('no size meets the constraints');
});

test('credentials come from the variables that were forwarded, in the standard order', async () => {
  const printed = { Version: 1, AccessKeyId: 'helper', SecretAccessKey: 's' };
  const directory = scratch({
    credentials:
      '[default]\naws_access_key_id=default\naws_secret_access_key=s\n[work]\naws_access_key_id=work\naws_secret_access_key=s\n',
    config: `[profile helper]\ncredential_process=echo '${JSON.stringify(printed)}'\n[profile broken]\ncredential_process=echo hunter2\n`,
  });
  const url = await listening((_, response) =>
    response.end(
      JSON.stringify({
        AccessKeyId: 'container',
        SecretAccessKey: 's',
        Token: 't',
        Expiration: '2999-01-01T00:00:00Z',
      }),
    ),
  );
  const files = {
    AWS_SHARED_CREDENTIALS_FILE: join(directory, 'credentials'),
    AWS_CONFIG_FILE: join(directory, 'config'),
    AWS_EC2_METADATA_DISABLED: 'true',
  };
  const idWith = async (variables) => (await findKeys({ ...files, ...variables }, 'us-east-1')).accessKeyId;
  const none = { AWS_SHARED_CREDENTIALS_FILE: join(directory, 'absent') };

  expect(await idWith({ ...KEYS, AWS_PROFILE: 'work' })).toBe('dummy-id');
  expect(await idWith({})).toBe('default');
  for (const AWS_PROFILE of ['work', 'helper']) expect(await idWith({ AWS_PROFILE })).toBe(AWS_PROFILE);
  expect(await idWith({ ...none, AWS_CONTAINER_CREDENTIALS_FULL_URI: url })).toBe('container');
  await expect(idWith({ AWS_PROFILE: 'misspelt', AWS_CONTAINER_CREDENTIALS_FULL_URI: url })).rejects.toThrow(
    'misspelt',
  );
  await expect(idWith({ AWS_PROFILE: 'broken' })).rejects.toThrow(/^(?!.*hunter2)cannot get credentials/);
  await expect(idWith({ AWS_ACCESS_KEY_ID: 'half' })).rejects.toThrow('set both');
  await expect(idWith(none)).rejects.toThrow('cannot find credentials for AWS');
});

test("the region is the location's, then a variable's, then the profile's", async () => {
  const directory = scratch({
    config: '[default]\nregion=eu-west-1\n[profile work]\nregion=eu-west-2\n[profile bare]\n',
  });
  const files = { AWS_CONFIG_FILE: join(directory, 'config'), AWS_SHARED_CREDENTIALS_FILE: join(directory, 'absent') };
  const regionOf = async (given, variables) => (await Api.open(given, { ...KEYS, ...files, ...variables })).region;
  expect(await regionOf('us-east-1', { AWS_REGION: 'us-east-2' })).toBe('us-east-1');
  expect(await regionOf(undefined, { AWS_DEFAULT_REGION: 'us-east-2', AWS_PROFILE: 'work' })).toBe('us-east-2');
  expect(await regionOf(undefined, { AWS_PROFILE: 'work' })).toBe('eu-west-2');
  expect(await regionOf(undefined, {})).toBe('eu-west-1');
  await expect(regionOf(undefined, { AWS_PROFILE: 'bare' })).rejects.toThrow('no region is given');
});

async function runInstances(answer) {
  const api = await Api.open('us-east-1', { ...KEYS, AWS_ENDPOINT_URL: await listening(answer) });
  return api.create('start it', (ec2, options) => ec2.runInstances({ MinCount: 1, MaxCount: 1 }, options), signal);
}

const errorOf = (code, message = 'No.') =>
  `<Response><Errors><Error><Code>${code}</Code><Message>${message}</Message></Error></Errors></Response>`;

test.each([
  [400, errorOf('VcpuLimitExceeded'), 'failed', /^cannot start it: No \(VcpuLimitExceeded\)$/],
  [500, errorOf('InsufficientInstanceCapacity'), 'failed', /Capacity/],
  [
    403,
    errorOf('UnauthorizedOperation', 'Not you. Encoded authorization failure message: abc'),
    'failed',
    /Not you \(/,
  ],
  [400, errorOf('RequestExpired'), 'invalid', /working credentials/],
  [403, errorOf('SignatureDoesNotMatch', 'Bad for dummy-id\ntoken:dummy-token'), 'invalid', /Bad for \*\*\* \(/],
  [500, errorOf('InternalError'), 'unavailable', /InternalError/],
  [502, '<html>Bad gateway</html>', 'unavailable', /HTTP status 502/],
  [408, 'too slow', 'unavailable', /HTTP status 408/],
  [200, '<RunInstancesResponse><instancesSet><it', 'unavailable', /no answer/],
])('a create that is answered with %i %s is sent once, and is %s', async (status, body, code, message) => {
  let requests = 0;
  const creating = runInstances((_, response) => ++requests && response.writeHead(status).end(body));
  await expect(creating).rejects.toMatchObject({ code, message: expect.stringMatching(message) });
  expect(requests).toBe(1);
});

test('a call that hangs ends as unknown', async () => {
  vi.useFakeTimers({ toFake: ['setTimeout', 'clearTimeout'] });
  onTestFinished(() => void vi.useRealTimers());
  await expect(runInstances(() => vi.advanceTimersByTime(CALL_TIMEOUT_MS))).rejects.toMatchObject({
    code: 'unavailable',
    message: 'cannot start it: AWS did not answer within 30s',
  });
});

test('a call goes through the proxy that the variables name, unless no_proxy covers its host', async () => {
  const asked = [];
  const http_proxy = await listening((request, response) => {
    asked.push(request.url);
    response.end('<DescribeKeyPairsResponse><keySet/></DescribeKeyPairsResponse>');
  });
  const list = async (variables) => {
    const api = await Api.open('us-east-1', { ...KEYS, AWS_ENDPOINT_URL: 'http://aws.invalid', ...variables });
    return api.create('list', (ec2, options) => ec2.describeKeyPairs({}, options), signal);
  };
  expect(await list({ http_proxy })).toMatchObject({ KeyPairs: [] });
  expect(asked).toEqual(['http://aws.invalid/']);
  await expect(list({ http_proxy: 'socks5://proxy.invalid' })).rejects.toMatchObject({ code: 'invalid' });

  const agentFor = (variables) => transportFor('EC2', 'us-east-1', variables).requestHandler.httpsAgent;
  expect(agentFor({ https_proxy: http_proxy }).proxy.origin).toBe(http_proxy);
  expect(agentFor({ https_proxy: http_proxy, no_proxy: '.amazonaws.com' })).toBe(agentFor({}));
});
