// The lab's OpenStack, as its administrator sees it: never through a proxy, and with none of billet's own code.
import { execFile, spawn } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { mkdirSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';

const DIRECTORY = '/run/openstack';
export const ORIGINS = {
  identity: 'http://127.0.0.1:25000',
  compute: 'http://127.0.0.1:25774',
  network: 'http://127.0.0.1:25696',
  image: 'http://127.0.0.1:25292',
  placement: 'http://127.0.0.1:25778',
};
const VERSIONS = { identity: '/v3', compute: '/v2.1', network: '/v2.0', image: '/v2' };
// Not Debian's wrapper, which takes longer to start than a query does.
const PSQL = `/usr/lib/postgresql/${readdirSync('/usr/lib/postgresql')[0]}/bin/psql`;
const domain = { id: 'default' };

/** A function that calls a service as this user. */
async function logIn(name, password, project) {
  const identity = { methods: ['password'], password: { user: { name, domain, password } } };
  const send = async (token, service, method, path, body) => {
    const answer = await fetch(`${ORIGINS[service]}${VERSIONS[service]}${path}`, {
      method,
      headers: {
        'content-type': Buffer.isBuffer(body) ? 'application/octet-stream' : 'application/json',
        'openstack-api-version': 'compute 2.52',
        connection: 'close',
        ...(token && { 'x-auth-token': token }),
      },
      body: Buffer.isBuffer(body) ? body : JSON.stringify(body),
    });
    const text = await answer.text();
    if (!answer.ok) throw new Error(`${method} ${path}: ${answer.status} ${text}`);
    return { token: answer.headers.get('x-subject-token'), json: text && JSON.parse(text) };
  };
  const auth = { identity, scope: { project: { name: project, domain } } };
  const { token } = await send('', 'identity', 'POST', '/auth/tokens', { auth });
  const call = async (...request) => (await send(token, ...request)).json;
  /** Makes an object, and gives it. */
  call.make = async (service, kind, fields) =>
    (await call(service, 'POST', `/${kind.replaceAll('_', '-')}s`, { [kind]: fields }))[kind];
  /** All pages: the lab's are very short. */
  call.list = async (service, path, key) => {
    const page = await call(service, 'GET', path);
    const next = page[`${key}_links`]?.find(({ rel }) => rel === 'next')?.href;
    return [...page[key], ...(next ? await call.list(service, path.split('?')[0] + new URL(next).search, key) : [])];
  };
  return call;
}

async function seed(listening) {
  await listening('identity');
  let admin = await logIn('admin', 'dummy', 'admin');
  for (const type of ['compute', 'network', 'image', 'placement']) {
    const { id } = await admin.make('identity', 'service', { type, name: type });
    const url = ORIGINS[type] + (type === 'compute' ? VERSIONS.compute : '');
    for (const face of ['public', 'internal'])
      await admin.make('identity', 'endpoint', { service_id: id, interface: face, url, region_id: 'RegionOne' });
  }
  await listening('placement');
  writeFileSync(join(DIRECTORY, 'catalog-is-ready'), '');
  admin = await logIn('admin', 'dummy', 'admin');

  await listening('image');
  for (const name of ['debian-12', 'cirros', 'rescue', 'twin', 'twin']) {
    const fields = { name, disk_format: 'raw', container_format: 'bare', visibility: 'public' };
    const { id } = await admin('image', 'POST', '/images', fields);
    await admin('image', 'PUT', `/images/${id}/file`, Buffer.alloc(512));
  }
  await listening('compute');
  const flavors = { large: [4, 4096, 20], small: [1, 512, 1], medium: [2, 2048, 10], nowhere: [1, 8192, 900_000_000] };
  for (const [name, [vcpus, ram, disk]] of Object.entries(flavors))
    await admin.make('compute', 'flavor', { name, vcpus, ram, disk });

  await listening('network');
  const outside = await admin.make('network', 'network', { name: 'public', 'router:external': true });
  const inside = await admin.make('network', 'network', { name: 'private', shared: true });
  // These addresses are for documentation: nothing answers there, and the lab has no route to them.
  await admin.make('network', 'subnet', { network_id: outside.id, ip_version: 4, cidr: '203.0.113.0/24' });
  const subnet = await admin.make('network', 'subnet', { network_id: inside.id, ip_version: 4, cidr: '192.0.2.0/24' });
  const router = await admin.make('network', 'router', { external_gateway_info: { network_id: outside.id } });
  await admin('network', 'PUT', `/routers/${router.id}/add_router_interface`, { subnet_id: subnet.id });
}

/** Starts and seeds the cloud, of which a lab can have one, and gives the function that stops it. */
export async function startOpenStack() {
  mkdirSync(DIRECTORY);
  const script = fileURLToPath(new URL('start.sh', import.meta.url));
  const child = spawn('bash', [script], { cwd: DIRECTORY, detached: true, stdio: ['pipe', 'inherit', 'inherit'] });
  const ended = once(child, 'exit');
  await seed(async (service) => {
    while (!(await fetch(ORIGINS[service]).catch(() => false))) {
      if (child.signalCode) {
        const logs = readdirSync(DIRECTORY).filter((name) => name.endsWith('.log'));
        const ends = logs.map((name) => `${name}: ${readFileSync(join(DIRECTORY, name), 'utf8').slice(-1500)}`);
        throw new Error(`OpenStack has ended:\n${ends.join('\n')}`);
      }
      await sleep(200);
    }
  });
  return async () => {
    child.stdin.end();
    await ended;
  };
}

/** Rows of one of the services' databases, which show more than any listing does. */
async function rows(databases, query) {
  const where = ['-h', '127.0.0.1', '-p', '25432', '-U', 'postgres'];
  const commands = databases.flatMap((name) => ['-c', `\\c ${name}`, '-c', `SELECT row_to_json(r) FROM (${query}) r`]);
  const { stdout } = await promisify(execFile)(PSQL, ['-XAtq', '-vON_ERROR_STOP=1', ...where, ...commands]);
  return stdout.split('\n').flatMap((line) => (line ? [JSON.parse(line)] : []));
}

let session: ReturnType<typeof logIn>;

/** A new user, who is a plain member of the project. `call` acts as that user. */
async function newMember(admin, project) {
  const [name, password] = [`u${randomBytes(4).toString('hex')}`, `secret-${randomBytes(8).toString('hex')}`];
  const { id } = await admin.make('identity', 'user', { name, password, domain_id: 'default' });
  const { roles } = await admin('identity', 'GET', '/roles?name=member');
  await admin('identity', 'PUT', `/projects/${project.id}/users/${id}/roles/${roles[0].id}`);
  return { id, name, password, call: await logIn(name, password, project.name) };
}

export async function newProject() {
  session ??= logIn('admin', 'dummy', 'admin');
  const admin = await session;
  const project = await admin.make('identity', 'project', {
    name: `p${randomBytes(4).toString('hex')}`,
    domain_id: 'default',
  });
  const users = [await newMember(admin, project)];
  const here = `project_id = '${project.id}'`;

  /** A server is first a request in Nova's API database, and then a row in a cell. */
  async function servers() {
    const requested = `SELECT instance_uuid id, instance::json#>>'{nova_object.data,display_name}' "name", 'building' state
      FROM build_requests WHERE ${here}`;
    const recorded = `SELECT uuid id, display_name "name", vm_state state, user_data, key_data
      FROM instances WHERE deleted = 0 AND ${here}`;
    const all = [...(await rows(['nova_api'], requested)), ...(await rows(['nova', 'nova_cell0'], recorded))];
    return [...new Map(all.map((server) => [server.id, server])).values()];
  }

  return {
    id: project.id,
    name: project.name,
    admin,
    user: users[0],
    call: users[0].call,
    servers,
    isScheduling: async (id) =>
      (await rows(['nova_api'], `SELECT id FROM build_requests WHERE instance_uuid = '${id}'`)).length > 0,
    async addUser() {
      users.push(await newMember(admin, project));
      return users.at(-1);
    },
    /** All that it holds, each as "kind name id", but for the group that Neutron gives to every project. */
    async things() {
      const keys = `SELECT 'key' kind, name, id FROM key_pairs WHERE user_id IN (${users.map(({ id }) => `'${id}'`)})`;
      const volumes = `SELECT 'volume' kind, device_name "name", b.id FROM block_device_mapping b
        JOIN instances i ON i.uuid = instance_uuid WHERE destination_type = 'volume' AND ${here}`;
      const networking = `SELECT 'port' kind, name, id FROM ports WHERE ${here}
        UNION SELECT 'address', floating_ip_address, id FROM floatingips WHERE ${here}
        UNION SELECT 'group', name, id FROM securitygroups WHERE ${here} AND name <> 'default'`;
      return [
        ...(await servers()).map((server) => ({ kind: 'server', ...server })),
        ...(await rows(['nova_api'], keys)),
        ...(await rows(['nova'], volumes)),
        ...(await rows(['neutron'], networking)),
      ]
        .map(({ kind, name, id }) => `${kind} ${name} ${id}`)
        .sort();
    },
  };
}
