import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { expect, test } from 'vitest';
import { SLOWLY } from '../supervise/daemons.ts';
import { ask, processesIn } from '../supervise/support.ts';
import { ROOT } from '../support/billet.ts';
import { kill, newHome } from '../support/home.ts';

const HELLO = /^Hello from Apache Tomcat.*, run by appserver/;

test('a service is up when it is really up: Tomcat through su -, then a short deploy tool, behind Apache', async () => {
  const home = newHome();
  await home.ok('deploy', join(ROOT, 'examples/tomcat/tomcat.yaml'), '--detach');
  await expect.poll(home.units, SLOWLY).toMatchObject({ 'lb/0': { state: 'ready' }, 'web/0': { state: 'starting' } });
  const { 'lb/0': lb, 'web/0': web } = await home.units();
  const isListed = () => readFileSync(join(lb.dir, 'apache.conf'), 'utf8').includes(`${web.address}:8080`);

  /** Tomcat answers 404 for a while, and the balancer must know nothing of it until that ends. */
  async function joinsOnceTheApplicationAnswers() {
    const seen = new Set();
    for (let listed = false; !listed; await sleep(50)) {
      listed = isListed();
      const direct = await ask(web.address, 8080, '/hello/');
      seen.add(direct);
      if (listed) expect(direct).toMatch(HELLO);
    }
    expect(seen).toContain(404);
    await expect.poll(() => ask(lb.address, 8000, '/hello/')).toMatch(HELLO);
  }

  /** Once the script has ended, only Java is left. */
  async function serverAlone(restarts) {
    await expect
      .poll(() => processesIn(web.dir))
      .toEqual([{ pid: expect.any(Number), command: expect.stringContaining('java') }]);
    const [{ pid }] = processesIn(web.dir);
    expect((await home.ok('logs', 'web/0')).stdout).toContain('Deployed hello.');
    expect(await home.unit('web/0')).toMatchObject({ state: 'ready', pid, restarts });
    return pid;
  }

  await joinsOnceTheApplicationAnswers();
  await kill(await serverAlone(0));
  await expect.poll(isListed).toBe(false);
  await joinsOnceTheApplicationAnswers();
  await serverAlone(1);

  await home.ok('destroy', 'tomcat', '--yes');
  expect(processesIn(web.dir)).toEqual([]);
});
