import { once } from 'node:events';
import { request } from 'node:http';
import { createInterface } from 'node:readline';
import { onTestFinished } from 'vitest';
import { billet } from '../support/billet.ts';

/** Gives the response as soon as its head has come. A body that is not text or bytes goes as JSON. */
export async function open(url, at, { token, headers = {}, body } = {}) {
  const [method, path] = at.split(' ');
  const sent = request(`${url}${path}`, {
    method,
    agent: false,
    headers: { ...(token && { authorization: `Bearer ${token}` }), ...headers },
  });
  onTestFinished(() => void sent.destroy());
  sent.on('error', () => {}).end(body?.constructor === Object ? JSON.stringify(body) : body);
  return (await once(sent, 'response'))[0];
}

export async function ask(url, at, options) {
  const response = await open(url, at, options);
  const text = Buffer.concat(await response.toArray()).toString();
  const isJson = response.headers['content-type']?.startsWith('application/json');
  return { status: response.statusCode, headers: response.headers, text, json: isJson ? JSON.parse(text) : undefined };
}

/** Turns TCP on, and makes a token for each role. */
export async function listening(home) {
  const { url } = await home.json('controller', 'start', '--listen', '0');
  const tokenFor = async (name, role) => (await home.json('token', 'create', name, '--role', role)).token;
  const [viewer, operator] = await Promise.all([tokenFor('watcher', 'viewer'), tokenFor('ci', 'operator')]);
  return {
    url,
    viewer,
    operator,
    ask: (at, body, token = operator) => ask(url, at, { token, body }),
    /** The command line of a user on another host, who has no home here. */
    remote: (token, ...args) =>
      billet(args, { cwd: home.directory, env: { BILLET_URL: url, BILLET_TOKEN: token, BILLET_HOME: '/nonexistent' } }),
  };
}

/** Reads the event stream into `events`, each with its `id`. */
export async function followEvents({ url, viewer }, after) {
  const response = await open(url, 'GET /v1/events', { token: viewer, headers: after && { 'last-event-id': after } });
  const stream = { events: [], ended: false, close: () => response.destroy() };
  let id = '';
  createInterface({ input: response })
    .on('line', (line) => {
      if (line.startsWith('id: ')) id = line.slice(4);
      if (line.startsWith('data: ')) stream.events.push({ id, ...JSON.parse(line.slice(6)) });
    })
    .on('error', () => {});
  response.on('close', () => {
    stream.ended = true;
  });
  return stream;
}

/** Every route of the OpenAPI document, with `values` in its path. */
export function routesOf({ paths }, values) {
  return Object.entries(paths).flatMap(([path, methods]) =>
    Object.entries(methods).map(([method, operation]) => ({
      ...operation,
      at: `${method.toUpperCase()} ${path.replace(/\{(\w+)\}/g, (_, name) => values[name] ?? 'x')}`,
    })),
  );
}
