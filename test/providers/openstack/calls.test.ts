import { expect, test } from 'vitest';
import { requestWith, scriptedCloud, signal, tokenAnswer } from './support.ts';

const tags = ['billet-store=s', 'billet-token=t'];
const made = () => requestWith({ choices: {}, server: {}, instance: 'a' });
const GONE = [404, { itemNotFound: { message: 'no such server' } }];
const inSequence =
  (...answers) =>
  () =>
    answers.length > 1 ? answers.shift() : answers[0];

const IMAGES = [
  { id: 'old', name: 'Debian 12', created_at: '2024' },
  { id: 'new', name: 'debian-bookworm', created_at: '2025' },
  { id: 'arm', name: 'debian-12-arm', created_at: '2026', architecture: 'aarch64' },
  { id: 'fat', name: 'debian-120', created_at: '2027', min_disk: 30 },
];
const FLAVORS = [
  { id: 'diskless', vcpus: 1, ram: 1024, disk: 0 },
  { id: 'retired', vcpus: 1, ram: 1024, disk: 5, 'OS-FLV-DISABLED:disabled': true },
  { id: 'big', vcpus: 4, ram: 8192, disk: 40 },
  { id: 'fit', vcpus: 1, ram: 2048, disk: 10 },
];
const NETWORKS = [
  { id: 'shared', name: 'shared', project_id: 'theirs' },
  { id: 'own', name: 'own', project_id: 'ours' },
  { id: 'outer', name: 'outer', 'router:external': true },
];

function bootingCloud(routes = {}) {
  return scriptedCloud({
    'GET /v2/images': [200, { images: IMAGES }],
    'GET /v2.1/flavors/detail': [200, { flavors: FLAVORS }],
    'GET /v2.0/networks': [200, { networks: NETWORKS }],
    'POST /v2.0/security-groups': [201, { security_group: { id: 'g', security_group_rules: [] } }],
    'POST /v2.0/security-group-rules': [201, { security_group_rule: {} }],
    'POST /v2.0/ports': [201, { port: { id: 'p' } }],
    'POST /v2.0/floatingips': [201, { floatingip: {} }],
    'POST /v2.1/os-keypairs': [201, { keypair: {} }],
    'POST /v2.1/servers': [202, { server: { id: 'a' } }],
    ...routes,
  });
}

test.for([
  [{}, '', { image: 'new', flavor: 'fit', network: 'own' }],
  [{ network: 'shared' }, 'arch=arm64 cores=2', { image: 'arm', flavor: 'big', network: 'shared' }],
  [
    { image: 'debian-120' },
    'allocate-public-ip=true',
    { image: 'fat', flavor: 'big', network: 'own', floatingNetwork: 'outer' },
  ],
  [
    { 'floating-network': 'outer' },
    'image-id=old allocate-public-ip=false',
    { image: 'old', flavor: 'fit', network: 'own' },
  ],
])('the location %j and the constraints %j choose what fits', async ([location, constraints, choices]) => {
  const request = requestWith({}, { constraints });
  expect(await (await bootingCloud()).open(location).launch(request, signal)).toBe('a');
  expect(request.record.checkpoint.choices).toEqual(choices);
});

test.for([
  [{ network: 'lan' }, '', 'the cloud has no network "lan"; it has outer, own, shared'],
  [{ 'floating-network': 'own' }, '', 'the cloud has no external network "own"; it has outer'],
  [{}, 'mem=64G', 'no flavor meets the constraints'],
  [{}, 'root-disk-source=volume', "only from its flavor's own disk"],
])(
  'the location %j and the constraints %j are refused before anything is made',
  async ([location, constraints, why]) => {
    const cloud = await bootingCloud();
    const launching = cloud.open(location).launch(requestWith({}, { constraints }), signal);
    await expect(launching).rejects.toMatchObject({ code: 'failed', message: expect.stringContaining(why) });
    expect(cloud.sent('POST /v2')).toEqual([]);
  },
);

test('a boot is sent again after throttling, and after nothing else', async () => {
  const throttled = [413, { overLimit: { message: 'slow down', retryAfter: '1' } }];
  const cloud = await bootingCloud({ 'POST /v2.1/servers': inSequence([429, ''], throttled, [503, '<html>'], GONE) });
  const request = requestWith();
  await expect(cloud.open().launch(request, signal)).rejects.toMatchObject({ code: 'unavailable' });
  expect(await cloud.open().launch(request, signal)).toBeUndefined();
  expect(cloud.sent('POST /v2.1/servers')).toHaveLength(3);
});

test('a refusal does not pass on the user data that it quotes', async () => {
  const quoting = ({ body }) => [400, { badRequest: { message: `Invalid input: ${body.server.user_data} is odd.` } }];
  const launching = (await bootingCloud({ 'POST /v2.1/servers': quoting })).open().launch(requestWith(), signal);
  await expect(launching).rejects.toThrow(/^cannot make a server: Invalid input: \.\.\. is odd$/);
});

test('a list starts again when the last server of a page has gone, and follows no link to another host', async () => {
  const page = (id, more) => [
    200,
    { servers: [{ id, tags }], servers_links: more && [{ rel: 'next', href: `http://inner.invalid/?marker=${id}` }] },
  ];
  const lost = [400, { badRequest: { message: 'marker not found' } }];
  const pages = inSequence(page('gone', true), lost, [503, ''], page('a', true), page('b'));
  const cloud = await scriptedCloud({ 'GET /v2.1/servers/detail': pages });
  expect((await cloud.open().list('s', signal)).resources.map(({ id }) => id)).toEqual(['a', 'b']);
  const markers = cloud.sent('GET /v2.1/servers').map(({ query }) => query.marker);
  expect(markers).toEqual([undefined, 'gone', undefined, undefined, 'a']);
});

test("a cloud that drops filters loses nothing of anybody else's", async () => {
  const others = [
    { id: 'unmarked', project_id: 'ours', description: '' },
    { id: 'sibling', project_id: 'ours', description: 'billet-s-t2' },
    { id: 'abroad', project_id: 'theirs', description: 'billet-s-t' },
    { id: 'abroad-shared', project_id: 'theirs', description: 'billet-s-f' },
  ];
  const strangers = [
    { id: 'x', tags: [] },
    { id: 'y', tags: ['billet-store=other', 'billet-token=t'] },
  ];
  const cloud = await scriptedCloud({
    'GET /v2.1/servers/detail': [200, { servers: strangers }],
    'GET /v2.1/servers/x': [200, { server: strangers[0] }],
    'GET /v2.0/ports': [
      200,
      { ports: [...others, { id: 'p', project_id: 'ours', description: 'billet-s-t', device_id: 'x' }] },
    ],
    'GET /v2.0/floatingips': [200, { floatingips: others }],
    'GET /v2.0/security-groups': [200, { security_groups: others }],
  });
  const request = requestWith({ choices: { floatingNetwork: 'n' }, server: {} });
  await cloud.open().release(request, signal);
  await cloud.open().releaseSharedResources(request, signal);
  expect(cloud.sent('DELETE').map(({ at }) => at)).toEqual([
    'DELETE /v2.0/ports/p',
    'DELETE /v2.1/os-keypairs/billet-s-t',
  ]);
});

test('a server that a list passes over is found through its port, and watched until it is gone', async () => {
  const server = (status) => [200, { server: { id: 'a', status, tags } }];
  const cloud = await scriptedCloud({
    'GET /v2.0/ports': [200, { ports: [{ id: 'p', project_id: 'ours', description: 'billet-s-t', device_id: 'a' }] }],
    'GET /v2.1/servers/a': inSequence(server('ACTIVE'), server('DELETED'), server('SOFT_DELETED')),
  });
  await cloud.open().release(requestWith({ choices: {}, server: {} }), signal);
  expect(cloud.sent('DELETE /v2.1/servers/a')).toHaveLength(1);
  expect(cloud.sent('GET /v2.1/servers/a')).toHaveLength(3);
});

test.for([
  ["a gateway's 404", [404, '<html>Not Found</html>']],
  ['a cell that is down', [500, { computeFault: { message: 'Unexpected API Error' } }]],
  ['a page that is no JSON', [200, '<html>Sign in</html>']],
])('%s does not make a server look gone', async ([, answer]) => {
  const cloud = await scriptedCloud({ 'GET /v2.1/servers/a': answer });
  await expect(cloud.open().release(made(), signal)).rejects.toThrow('cannot look at the server a');
  await expect(cloud.open().observe(made(), 'a', signal)).rejects.toThrow('cannot look at the server a');
  cloud.routes['GET /v2.1/servers/a'] = GONE;
  await cloud.open().release(made(), signal);
});

test('calls go through the proxy that the variables name', async () => {
  const proxy = await scriptedCloud();
  proxy.routes['POST /v3/auth/tokens'] = tokenAnswer('http://cloud.invalid');
  const variables = { ...proxy.variables, OS_AUTH_URL: 'http://cloud.invalid', http_proxy: proxy.url };
  expect(await proxy.open({}, variables).list('s', signal)).toEqual({ resources: [], auxiliary: [] });
  expect(proxy.sent('GET /v2.1/servers/detail')).toHaveLength(1);
});
