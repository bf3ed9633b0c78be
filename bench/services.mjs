// The service of the benchmarks is `busybox httpd`.
import assert from 'node:assert/strict';
import { get } from 'node:http';
import { setTimeout as sleep } from 'node:timers/promises';

export function answers(host, port) {
  return new Promise((resolve) => {
    get({ host, port, agent: false }, (response) => resolve(Boolean(response.resume()))).on('error', () =>
      resolve(false),
    );
  });
}

export async function untilServing(host, port, pause = 1) {
  for (const deadline = Date.now() + 120_000; !(await answers(host, port)); await sleep(pause))
    assert.ok(Date.now() < deadline, `${host}:${port} does not answer`);
}

/** A blueprint with a service for each port, all on one machine. `serviceFor` may change a port's. */
export function blueprintFor(ports, serviceFor = () => ({})) {
  const start = 'busybox httpd -f -p $BILLET_ADDRESS:$BILLET_PORT_HTTP';
  const application = (port) => ({ to: ['0'], ports: { http: port }, service: { start, ...serviceFor(port) } });
  const applications = Object.fromEntries(ports.map((port) => [`web${port}`, application(port)]));
  return JSON.stringify({ machines: { 0: {} }, applications });
}
