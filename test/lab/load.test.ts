import { expect, test } from 'vitest';
import { blueprint } from '../deploy/support.ts';
import { newHome } from '../support/home.ts';
import { steadyTraffic } from './traffic.ts';

/** It takes its time over each request and dies at once on TERM, so a stop without a drain cuts some off. */
const SLOW_SERVER = `
const { BILLET_ADDRESS, BILLET_PORT_HTTP, BILLET_UNIT, VERSION } = process.env;
if (VERSION === 'broken') throw new Error('no such version');
require('http').createServer((request, response) => {
  if (request.url === '/ready') return response.writeHead(VERSION === 'sick' ? 500 : 200).end();
  setTimeout(() => response.writeHead(VERSION === 'sick' ? 500 : 200).end(BILLET_UNIT + ' ' + VERSION), 400);
}).listen(+BILLET_PORT_HTTP, BILLET_ADDRESS);
`;

const APPLICATIONS = {
  lb: { recipe: 'haproxy' },
  web: {
    units: 2,
    ports: { http: 8080 },
    env: { VERSION: '{{ inputs.version }}' },
    resources: [{ file: 'server.cjs', content: SLOW_SERVER }],
    service: { start: 'exec node server.cjs', ready: { http: '/ready', timeout: '{{ inputs.patience }}' } },
  },
};

test('upgrades, rollbacks, a restart and scaling each fail no request through haproxy', async () => {
  const inputs = { version: { default: 'one' }, patience: { default: '1m' } };
  const home = newHome(blueprint(APPLICATIONS, { inputs, relations: [['lb:backends', 'web:http']] }));
  await home.ok('deploy', 'app.yaml');
  const { address, ports, pid } = await home.unit('lb/0');
  // POSTs, which nothing on the way may send again. Half of the clients keep their connections.
  const traffic = steadyTraffic(
    async (client) => {
      const headers = { connection: client % 2 ? 'close' : 'keep-alive' };
      const response = await fetch(`http://${address}:${ports.http}/`, { method: 'POST', body: 'order', headers });
      const text = await response.text();
      if (!response.ok) throw new Error(`${response.status} ${text}`);
      return text;
    },
    { clients: 12, rest: 10 },
  );
  const servedAfter = async (change) => [...new Set((await traffic.through(change)).after)].sort();
  const refused =
    (reason, ...args) =>
    async () =>
      expect(await home.run('deploy', 'app.yaml', ...args)).toMatchObject({
        code: 1,
        stderr: expect.stringMatching(new RegExp(`${reason}.*rolled back to revision 2`, 's')),
      });

  const two = ['web/0 two', 'web/1 two'];
  expect(await servedAfter(() => home.ok('deploy', 'app.yaml', '--input', 'version=two'))).toEqual(two);
  expect(await servedAfter(refused('exited', '--input', 'version=broken'))).toEqual(two);
  // This one takes connections, and would answer each with an error.
  expect(await servedAfter(refused('500', '--input', 'version=sick', '--input', 'patience=2s'))).toEqual(two);
  expect(await servedAfter(() => home.ok('scale', 'web', '4'))).toEqual([...two, 'web/2 two', 'web/3 two']);
  expect(await servedAfter(() => home.ok('scale', 'web', '2', '--yes'))).toEqual(two);
  expect(await servedAfter(() => home.ok('restart', 'web'))).toEqual(two);
  expect(await servedAfter(() => home.ok('rollback'))).toEqual(['web/0 one', 'web/1 one']);
  expect(await home.unit('lb/0')).toMatchObject({ pid, restarts: 0 });
});
