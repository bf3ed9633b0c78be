// One address for all of OpenStack's services, with faults on request. It passes on no address that OpenStack has made
// up: a server that runs gets a lab host's, and is shown as still building if there is none for it.
import { setTimeout as sleep } from 'node:timers/promises';
import { cloudInit } from '../clouds/guests.ts';
import { forward, newProxy } from '../clouds/proxy.ts';
import { ORIGINS } from './cloud.ts';

/** Such as "POST ports", "GET ports" for a list and "GET port" for one. A list's later pages are no steps. */
function stepOf({ method, path }) {
  const [, kind, id] = /^\/\w+\/v[\d.]+\/(?:auth\/|os-)?([\w-]+)(?:\/detail)?(\/)?/.exec(path) ?? [];
  return path.includes('marker=') ? undefined : `${method} ${id ? kind.slice(0, -1) : kind}`;
}

/** `guests` is what `newHosts` gives. Its hosts stand in for the servers, in the order in which their ports are made. */
export async function connect(project, guests = { hosts: [] }) {
  const free = [...guests.hosts];
  const hosts = new Map();
  const ports = new Map();
  const started = new Set();
  const tokens = [];
  let spoiled = new Set();

  async function standIn(server) {
    const host = hosts.get(server.name);
    if (!host) return { ...server, status: 'BUILD', addresses: {} };
    if (!started.has(server.id)) {
      const { user_data, key_data } = (await project.servers()).find(({ id }) => id === server.id);
      cloudInit(guests.network, host, { userData: Buffer.from(user_data, 'base64').toString(), publicKey: key_data });
      started.add(server.id);
    }
    for (const address of Object.values(server.addresses).flat()) address.addr = host.address;
    return server;
  }

  async function rewrite(step, body) {
    const { port, floatingip, server } = body;
    if (step === 'POST tokens') {
      for (const { type, endpoints } of body.token.catalog)
        for (const endpoint of endpoints) endpoint.url = endpoint.url.replace(ORIGINS[type], `${proxy.url}/${type}`);
    } else if (step === 'POST ports') {
      hosts.set(port.name, free.shift());
      ports.set(port.id, port.name);
    } else if (step === 'POST floatingips') {
      const host = hosts.get(ports.get(floatingip.port_id));
      floatingip.floating_ip_address = host ? floatingAddressOf(host) : 'never.invalid';
      await host?.run('ip address add "$1/24" dev eth0', floatingAddressOf(host));
    } else if (step === 'POST servers') {
      // A server that is deleted before it is scheduled gets a row for a moment afterwards, which a count would race.
      while (await project.isScheduling(server.id)) await sleep(250);
    } else if (step === 'GET server') {
      connection.isWaiting ||= ['BUILD', 'ACTIVE'].includes(server.status);
      if (server.status === 'ACTIVE') body.server = await standIn(server);
    }
    return body;
  }

  const proxy = await newProxy({
    stepOf,
    async deliver(request) {
      const [, service, path] = /^\/(\w+)(.*)/.exec(request.path);
      const headers = { ...request.headers };
      if (spoiled.has(headers['x-auth-token'])) headers['x-auth-token'] = 'spoiled';
      const reply = await forward(ORIGINS[service], { ...request, path, headers });
      if (reply.headers['x-subject-token']) tokens.push(reply.headers['x-subject-token']);
      if (reply.status >= 300 || !reply.body) return reply;
      return { ...reply, body: JSON.stringify(await rewrite(stepOf(request), JSON.parse(reply.body))) };
    },
  });
  const url = `${proxy.url}/identity`;
  const connection = {
    proxy,
    url,
    location: { type: 'openstack', user: 'admin' },
    env: variablesFor(url, project),
    /** Whether billet has looked at a server that is on its way. */
    isWaiting: false,
    /** The services refuse the tokens given so far. Revoking them would not do, since the services cache them. */
    spoilTokens() {
      spoiled = new Set(tokens);
    },
  };
  return connection;
}

export function variablesFor(url, project, { name, password } = project.user) {
  return { OS_AUTH_URL: url, OS_USERNAME: name, OS_PASSWORD: password, OS_PROJECT_NAME: project.name };
}

export function floatingAddressOf({ address }) {
  return address.replace(/\d+$/, (last) => `${100 + Number(last)}`);
}
