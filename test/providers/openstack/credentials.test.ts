import { join } from 'node:path';
import { expect, test } from 'vitest';
import { listening } from '../../api/support.ts';
import { billet, scratch } from '../../support/billet.ts';
import { newHome } from '../../support/home.ts';
import { scriptedCloud, signal, tokenAnswer } from './support.ts';

const LOGIN = 'POST /v3/auth/tokens';
const REFUSING = { [LOGIN]: [401, { error: { message: 'The request you have made requires authentication.' } }] };
const APP = 'name: app\nlocation: openstack:lab\napplications:\n  web: {}\n';
const entry = (url, password) => `{auth: {auth_url: "${url}", username: me, password: ${password}}}`;
const passwordsSeen = (cloud) => cloud.sent(LOGIN).map(({ body }) => body.auth.identity.password.user.password);

test('the clouds.yaml that counts is that of the command, not of the controller', async () => {
  const cloud = await scriptedCloud(REFUSING);
  const file = (password) => `clouds:\n  lab: ${entry(cloud.url, password)}\n`;
  const home = newHome({ 'app.yaml': APP, 'clouds.yaml': file('controllers') });
  await home.ok('controller', 'start');
  const user = scratch({ '.config/openstack/clouds.yml': file('homes'), 'work/clouds.yaml': file('directories') });
  for (const cwd of [user, join(user, 'work')]) {
    const env = { BILLET_HOME: home.path, HOME: user };
    const { code, stderr } = await billet(['deploy', join(home.directory, 'app.yaml')], { cwd, env });
    expect(code).toBe(1);
    expect(stderr).toContain('requires authentication; check the user, the secret');
  }
  expect([...new Set(passwordsSeen(cloud))]).toEqual(['homes', 'directories']);
});

test('a new deployment does not get the credentials of a destroyed one of its name', async () => {
  const cloud = await scriptedCloud(REFUSING);
  const home = newHome({ 'app.yaml': APP.replace(':lab', '') });
  const env = { BILLET_HOME: home.path, ...cloud.variables };
  expect((await billet(['deploy', 'app.yaml'], { cwd: home.directory, env })).stderr).toContain(
    'requires authentication',
  );
  await home.ok('destroy', 'app', '--yes');
  expect((await home.run('deploy', 'app.yaml')).stderr).toContain('no cloud is named');
});

test('a controller on another host is sent the entry that OS_CLOUD names, and opens no file', async () => {
  const cloud = await scriptedCloud(REFUSING);
  const clouds = `clouds:\n  lab: {cacert: /nonexistent, auth: {auth_url: "${cloud.url}", username: me, password: sent}}`;
  const home = newHome({ 'app.yaml': APP, 'clouds.yaml': clouds });
  const { url, operator, remote } = await listening(home);
  expect((await remote(operator, 'deploy', 'app.yaml')).stderr).toContain('with BILLET_URL, also set OS_CLOUD=lab');
  const env = { BILLET_URL: url, BILLET_TOKEN: operator, OS_CLOUD: 'lab' };
  expect((await billet(['deploy', 'app.yaml'], { cwd: home.directory, env })).stderr).toContain(
    'requires authentication',
  );
  expect([...new Set(passwordsSeen(cloud))]).toEqual(['sent']);
});

const user = { name: 'me', domain: { id: 'default' } };
test.for([
  [
    'a password that looks like a number, under a merge key, saved on Windows',
    '\ufeffbase: &base\r\n  auth_url: URL/v3/\r\n  username: me\r\nclouds:\r\n  lab:\r\n    auth:\r\n      <<: *base\r\n      password: 0123\r\n      project_id: 42\r\n',
    {},
    {
      identity: { methods: ['password'], password: { user: { ...user, password: '0123' } } },
      scope: { project: { id: '42' } },
    },
  ],
  [
    "a dashboard's file, with the password in OS_PASSWORD",
    'clouds: {lab: {auth: {auth_url: "URL", username: me, tenant-name: p, user_domain_name: U, project_domain_name: P}}}',
    { OS_PASSWORD: 'typed' },
    {
      identity: { methods: ['password'], password: { user: { name: 'me', domain: { name: 'U' }, password: 'typed' } } },
      scope: { project: { name: 'p', domain: { name: 'P' } } },
    },
  ],
  [
    'an application credential by name, in JSON',
    '{"clouds": {"lab": {"auth_type": "v3applicationcredential", "auth": {"auth_url": "URL", "username": "me", "project_name": "p", "application_credential_name": "ci", "application_credential_secret": "s"}}}}',
    {},
    { identity: { methods: ['application_credential'], application_credential: { name: 'ci', user, secret: 's' } } },
  ],
  [
    'a token',
    'clouds: {lab: {auth_type: v3token, auth: {auth_url: "URL", token: abc, project_id: p}}}',
    {},
    { identity: { methods: ['token'], token: { id: 'abc' } }, scope: { project: { id: 'p' } } },
  ],
])('clouds.yaml may hold %s', async ([, text, variables, auth]) => {
  const cloud = await scriptedCloud();
  const file = join(scratch({ 'clouds.yaml': text.replace('URL', cloud.url) }), 'clouds.yaml');
  const account = await cloud.open({ cloud: 'lab' }, { OS_CLIENT_CONFIG_FILE: file, ...variables }).account(signal);
  expect(account).toBe('the OpenStack project ours in one');
  expect(cloud.calls.map(({ body }) => body)).toEqual([{ auth }]);
});

test.for([
  ['clouds:\n  lab:\n    auth:\n      password: *hunter2\n', {}, /clouds.yaml:4:\d+: this is not valid YAML/],
  ['clouds: {lab: {auth: {password: Grüß}}}', {}, /clouds.yaml: it is not UTF-8/],
  ['', {}, /has no clouds/],
  ['clouds: {a: {}, b: {}}', {}, /cannot use the cloud "lab": .* has only a, b/],
  ['clouds: {lab: {profile: vendor}}', {}, /"auth_url" is missing/],
  ['clouds: {lab: {auth: {auth_url: cloud.example}}}', {}, /auth_url must be a URL/],
  ['clouds: {lab: {auth_type: v3oidcpassword, auth: {auth_url: "URL"}}}', {}, /make an application credential/],
  ['clouds: {lab: {cacert: /nonexistent, auth: {auth_url: "URL"}}}', {}, /nonexistent: there is no such file/],
  // The password of another cloud is not sent to this one.
  [
    'clouds: {lab: {auth: {auth_url: "URL", username: me}}}',
    { OS_AUTH_URL: 'other', OS_PASSWORD: 'hunter2' },
    /"password" is missing/,
  ],
])('%j is refused, with no request and no word of a password', async ([text, variables, complaint]) => {
  const cloud = await scriptedCloud();
  const file = join(scratch({ 'clouds.yaml': Buffer.from(text.replace('URL', cloud.url), 'latin1') }), 'clouds.yaml');
  const logIn = async () => cloud.open({ cloud: 'lab' }, { OS_CLIENT_CONFIG_FILE: file, ...variables }).account(signal);
  const error = await logIn().catch((thrown) => thrown);
  expect(error).toMatchObject({ code: 'invalid', message: expect.stringMatching(complaint) });
  expect(error.message).not.toContain('hunter2');
  expect(cloud.calls).toEqual([]);
});

test('a refusal that quotes the password is not passed on', async () => {
  const cloud = await scriptedCloud({ [LOGIN]: [400, { error: { message: "'dummy' is too short" } }] });
  await expect(cloud.open().account(signal)).rejects.toThrow('cannot log in with the OS_* variables: HTTP status 400');
});

test('a token is kept while it lasts, whatever the clock of the cloud says', async () => {
  for (const [life, logins] of [
    [3_600_000, 1],
    [0, 3],
  ]) {
    const cloud = await scriptedCloud();
    cloud.routes[LOGIN] = tokenAnswer(cloud.url, { life });
    for (const _ of [1, 2, 3]) await cloud.open().account(signal);
    expect(cloud.sent(LOGIN)).toHaveLength(logins);
  }
});

test('of several regions, one must be named', async () => {
  const cloud = await scriptedCloud();
  cloud.routes[LOGIN] = tokenAnswer(cloud.url, { regions: ['north', 'south'] });
  await expect(cloud.open().account(signal)).rejects.toThrow(`set the location's "region" to one of north, south`);
  await expect(cloud.open({ region: 'east' }).account(signal)).rejects.toThrow('it has no region "east"');
  const variables = { ...cloud.variables, OS_REGION_NAME: 'north' };
  expect(await cloud.open({}, variables).account(signal)).toMatch(/ in north$/);
  expect(await cloud.open({ region: 'south' }, variables).account(signal)).toMatch(/ in south$/);
});

test.for([
  ['/compute', '/net/', '/compute/v2.1/servers/detail', '/net/v2.0/ports'],
  ['/v2/ours', '/v2.0', '/v2.1/ours/servers/detail', '/v2.0/ports'],
])('a catalog may give Nova as %s and Neutron as %s', async ([compute, network, ...expected]) => {
  const cloud = await scriptedCloud();
  cloud.routes[LOGIN] = tokenAnswer(cloud.url, { paths: { compute, network } });
  await cloud.open().list('s', signal);
  expect(cloud.calls.map(({ at }) => at)).toEqual(expect.arrayContaining(expected.map((path) => `GET ${path}`)));
});
