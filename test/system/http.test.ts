import { once } from 'node:events';
import { Agent, createServer } from 'node:http';
import { connect } from 'node:net';
import { join } from 'node:path';
import { Readable } from 'node:stream';
import { text } from 'node:stream/consumers';
import { expect, onTestFinished, test } from 'vitest';
import { httpRequest } from '../../src/system/http.ts';
import { proxyFor } from '../../src/system/proxy.ts';
import { scratch } from '../support/billet.ts';

async function listen(handler, where = { host: '127.0.0.1', port: 0 }) {
  const server = createServer(handler).listen(where);
  await once(server, 'listening');
  onTestFinished(() => {
    server.closeAllConnections();
    server.close();
  });
  return { server, url: new URL(`http://127.0.0.1:${server.address().port ?? 0}`) };
}

const echo = async (request, response) => response.end(`${request.method} ${request.url} ${await text(request)}`);

test.for([
  ['http://a.example', { http_proxy: 'p.example:3128' }, 'http://p.example:3128/'],
  ['http://a.example', { HTTP_PROXY: 'http://upper.example' }, 'http://upper.example/'],
  ['http://a.example', { http_proxy: 'http://lower.example', HTTP_PROXY: 'upper.example' }, 'http://lower.example/'],
  ['http://a.example', { http_proxy: '', HTTP_PROXY: 'upper.example' }, undefined],
  ['http://a.example', { https_proxy: 'p.example' }, undefined],
  ['https://a.example', { http_proxy: 'p.example' }, undefined],
  ['https://a.example', { HTTPS_PROXY: 'https://p.example' }, 'https://p.example/'],
  ['https://a.example', { HTTPS_PROXY: 'p.example', NO_PROXY: 'A.example' }, undefined],
])('the proxy for %s with %j is %s', ([url, variables, proxy]) => {
  expect(proxyFor(new URL(url), variables)?.href).toBe(proxy);
});

test.for([
  ['localhost', '', true],
  ['127.8.0.1:81', '', true],
  ['[::1]', '', true],
  ['[::ffff:127.0.0.1]', '', true],
  ['a.example', '*', true],
  ['a.example', 'b.example, a.example', true],
  ['www.a.example', 'a.example', true],
  ['a.example', '.a.example', true],
  ['www.a.example', '*.a.example', true],
  ['nota.example', 'a.example', false],
  ['a.example', 'a.example:80', true],
  ['a.example:81', 'a.example:80', false],
  ['192.0.2.7', '192.0.2.0/24', true],
  ['192.0.2.7', '192.0.2.8,2.7,192.0.2.0/99', false],
  ['[2001:db8::1]', '2001:db8::/32', true],
  ['[2001:db8::1]:81', '[2001:db8::1]:81', true],
])('%s with no_proxy=%j is reached directly: %s', ([host, no_proxy, isDirect]) => {
  expect(proxyFor(new URL(`http://${host}`), { http_proxy: 'p.example', no_proxy }) === undefined).toBe(isDirect);
});

test('a proxy of another kind is refused, without showing its password', () => {
  expect(() => proxyFor(new URL('http://a.example'), { http_proxy: 'socks5://me:secret@p.example' })).toThrow(
    /^http_proxy is not an http or https URL$/,
  );
});

test("an http request goes through the proxy, with the proxy's password, unless it is for loopback", async () => {
  const proxy = await listen(({ url, headers }, response) => response.end(`${url} ${headers['proxy-authorization']}`));
  const { url: local } = await listen(echo);
  const proxyVariables = { http_proxy: `http://me:pw@${proxy.url.host}` };
  const get = async (url) => text(await httpRequest(url, { proxyVariables }));
  expect(await get(new URL('http://a.invalid/x?y'))).toBe(`http://a.invalid/x?y Basic ${btoa('me:pw')}`);
  expect(await get(local)).toBe('GET / ');
});

test("an https request asks the proxy for a tunnel, and a refusal is not taken for the server's response", async () => {
  const proxy = await listen();
  proxy.server.on('connect', ({ url }, socket) => socket.end(`HTTP/1.1 404 No ${url}\r\n\r\n`));
  const request = httpRequest(new URL('https://a.invalid'), { proxyVariables: { https_proxy: proxy.url.href } });
  await expect(request).rejects.toThrow('the proxy answered 404 No a.invalid:443');
});

test('an abort closes the connection to a proxy that never opens the tunnel', async () => {
  const proxy = await listen();
  const abort = new AbortController();
  const options = { proxyVariables: { https_proxy: proxy.url.href }, signal: abort.signal };
  const request = httpRequest(new URL('https://a.invalid'), options);
  const [, socket] = await once(proxy.server, 'connect');
  abort.abort(new Error('stop'));
  await expect(request).rejects.toThrow('stop');
  await once(socket.resume(), 'end');
  socket.destroy();
});

test.for([
  [{ timeoutMs: 200 }, 'no answer in 200ms'],
  [{ idleTimeoutMs: 200 }, 'it sent nothing for 200ms'],
])('%j ends the wait for the headers, and for the body', async ([options, message]) => {
  const { url } = await listen((request, response) => request.url === '/body' && response.write('begun'));
  await expect(httpRequest(url, options)).rejects.toThrow(message);
  await expect(httpRequest(url, { ...options, path: '/body' }).then(text)).rejects.toThrow(message);
});

test('a streamed body and a literal path reach a server behind a Unix socket', async () => {
  const path = join(scratch(), 'socket');
  await listen(echo, { path });
  const agent = Object.assign(new Agent(), { createConnection: () => connect(path) });
  const options = { agent, method: 'PUT', path: '/a/../b', body: Readable.from(['one', 'two']) };
  expect(await text(await httpRequest(new URL('http://a.invalid'), options))).toBe('PUT /a/../b onetwo');
});
