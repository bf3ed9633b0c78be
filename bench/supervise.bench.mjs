// Supervision, with `busybox httpd` as the service: recovery beside Nomad's, noticing a daemon's death, and idling.
// As root it runs in the sealed lab. Otherwise it needs busybox on the PATH, and measures billet alone.
import assert from 'node:assert/strict';
import { spawnSync } from 'node:child_process';
import { mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { billetIn, median, report } from './measure.mjs';
import { hasNomad, installNomad, startNomad } from './nomad.mjs';
import { isSealed, moveToLab } from './sealed.mjs';
import { answers, blueprintFor, untilServing } from './services.mjs';

moveToLab(['busybox-static'], installNomad);
if (spawnSync('busybox').error) {
  console.log('  Skipped: busybox is not installed.');
  process.exit();
}

const KILLS = 11;
const SERVICES = 100;
const directory = mkdtempSync(join(tmpdir(), 'billet-bench-'));
const billet = billetIn(directory);

/** The server itself, and not a copy that it has forked for a request. */
async function serverOn(host, port) {
  for (; ; await sleep(10)) {
    const { stdout } = spawnSync('busybox', ['ps', '-o', 'pid,args'], { encoding: 'utf8' });
    const found = stdout
      .split('\n')
      .filter((line) => /^ *\d+ \S*busybox httpd/.test(line) && line.endsWith(`${host}:${port}`));
    if (found.length === 1) return Number.parseInt(found[0], 10);
  }
}

/** From `kill -9` until another process answers, in milliseconds. */
async function recoveries(host, port) {
  const samples = [];
  await untilServing(host, port);
  while (samples.length < KILLS) {
    // An uneven pause, so that the kills do not fall in step with a supervisor's timer.
    await sleep(1000 + samples.length * 37);
    const pid = await serverOn(host, port);
    const start = performance.now();
    process.kill(pid, 'SIGKILL');
    await untilServing(host, port);
    samples.push(performance.now() - start);
    assert.notEqual(await serverOn(host, port), pid);
  }
  return samples;
}

/** The run time of all its threads, in milliseconds. */
function cpuTime(pid) {
  const times = readdirSync(`/proc/${pid}/task`).map((task) =>
    readFileSync(`/proc/${pid}/task/${task}/schedstat`, 'utf8'),
  );
  return times.reduce((sum, text) => sum + Number.parseInt(text, 10), 0) / 1e6;
}

try {
  const ports = Array.from({ length: SERVICES }, (_, index) => 9000 + index);
  const [detached, foreground] = ports;
  // With so short a window, every death counts as a first one and has no back-off.
  const service = (port) => ({
    restart: { window: '100ms' },
    ...(port === detached && { start: 'busybox httpd -p $BILLET_ADDRESS:$BILLET_PORT_HTTP' }),
  });
  writeFileSync(join(directory, 'many.yaml'), blueprintFor(ports, service));
  billet('deploy', 'many.yaml');
  const { address, agent } = JSON.parse(billet('status', '--json').stdout).machines[0];
  for (const port of ports) assert.ok(await answers(address, port));

  const ours = median(await recoveries(address, foreground));
  report('kill -9 to serving again', ours, 'ms');
  const slowest = Math.max(...(await recoveries(address, detached)));
  report(`the same for a detached daemon, worst of ${KILLS}`, slowest, 'ms', { atMost: 1000 });

  await sleep(15_000);
  const [before, start] = [cpuTime(agent.pid), performance.now()];
  await sleep(20_000);
  const share = (100 * (cpuTime(agent.pid) - before)) / (performance.now() - start);
  report(`idle agent with ${SERVICES} services`, share, '% of a core', { atMost: 1 });
  billet('stop', '--all');

  if (isSealed && hasNomad()) {
    const nomad = await startNomad();
    nomad.run('web', ['/bin/busybox', 'httpd', '-f', '-p', '127.0.0.1:9000']);
    const theirs = median(await recoveries('127.0.0.1', 9000));
    await nomad.stop();
    report('kill -9 to serving again, Nomad with one service', theirs, 'ms');
    report("billet's time over Nomad's", ours / theirs, '', { atMost: 0.5 });
  } else {
    console.log('  Nomad is left out: that takes root, and micromamba to install it.');
  }
} finally {
  billet('destroy', 'many', '--yes');
  billet('controller', 'stop');
  rmSync(directory, { recursive: true });
}
