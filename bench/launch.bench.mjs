// How soon services answer, and how much memory the system itself takes, beside Nomad. Then `billet status`.
// As root it runs in the sealed lab. Otherwise it is skipped, since it counts every process that it can see.
import assert from 'node:assert/strict';
import { mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { BILLET, median, report, timed } from './measure.mjs';
import { hasNomad, installNomad, startNomad } from './nomad.mjs';
import { isSealed, moveToLab } from './sealed.mjs';
import { answers, blueprintFor, untilServing } from './services.mjs';

moveToLab(['busybox-static'], installNomad);
if (!isSealed) {
  console.log('  skipped: its lab needs root');
  process.exit(0);
}

const ROUNDS = Number(process.env.BILLET_BENCH_ROUNDS ?? 3);
const MORE = 5;
/** Both are left alone this long before their memory is read. */
const REST = 5000;
const portsUpTo = (count) => Array.from({ length: count }, (_, index) => 9000 + index);

/** In MiB, of all in the lab but the services, this program and the lab's own shell. */
async function systemMemory() {
  await sleep(REST);
  const others = readdirSync('/proc').filter((pid) => Number(pid) > 1 && Number(pid) !== process.pid);
  const sizes = others.map((pid) => {
    const read = (name) => readFileSync(`/proc/${pid}/${name}`, 'utf8');
    try {
      return /^\S*busybox\0httpd/.test(read('cmdline')) ? 0 : Number(/^Pss: +(\d+)/m.exec(read('smaps_rollup'))[1]);
    } catch {
      // It has ended meanwhile.
      return 0;
    }
  });
  return sizes.reduce((sum, size) => sum + size, 0) / 1024;
}

/** Each time is of the whole command, which returns only once its services answer. */
async function withBillet() {
  const directory = mkdtempSync(join(tmpdir(), 'billet-bench-'));
  const billet = (home, ...args) => {
    const env = { ...process.env, BILLET_HOME: join(directory, home) };
    const result = timed([process.execPath, BILLET, ...args], { cwd: directory, env });
    assert.equal(result.status, 0, result.stderr);
    return result;
  };
  const deploy = async (home, count) => {
    writeFileSync(join(directory, 'web.yaml'), blueprintFor(portsUpTo(count)));
    const { ms, stdout } = billet(home, 'deploy', 'web.yaml');
    for (const port of portsUpTo(count)) assert.ok(await answers(/127\.[\d.]+/.exec(stdout)[0], port));
    return ms;
  };
  const end = (home) => [billet(home, 'destroy', 'web', '--yes'), billet(home, 'controller', 'stop')];

  const figures = { first: await deploy('few', 1), firstMemory: await systemMemory() };
  const more = [];
  while (more.length < MORE) more.push(await deploy('few', more.length + 2));
  const pairs = portsUpTo(15).map(() => [billet('few', 'status').ms, timed([process.execPath, '-e', '0']).ms]);
  Object.assign(figures, { more: median(more), status: median(pairs.map(([ms]) => ms)) });
  figures.node = median(pairs.map(([, ms]) => ms));
  end('few');
  Object.assign(figures, { many: await deploy('many', 100), manyMemory: await systemMemory() });
  end('many');
  rmSync(directory, { recursive: true });
  return figures;
}

/** Each time ends when the services answer, which is sooner than `nomad job run` would return without -detach. */
async function withNomad() {
  const run = async (nomad, ports, since = performance.now()) => {
    nomad.run(`web${ports[0]}`, ...ports.map((port) => ['/bin/busybox', 'httpd', '-f', '-p', `127.0.0.1:${port}`]));
    for (const port of ports) await untilServing('127.0.0.1', port, 5);
    return performance.now() - since;
  };
  const few = await startNomad();
  const figures = { first: await run(few, [9000], few.startedAt), firstMemory: await systemMemory() };
  const more = [];
  while (more.length < MORE) more.push(await run(few, [9001 + more.length]));
  await few.stop();
  // Its agent's start is not counted here, although billet's is.
  const many = await startNomad();
  Object.assign(figures, {
    more: median(more),
    many: await run(many, portsUpTo(100)),
    manyMemory: await systemMemory(),
  });
  await many.stop();
  return figures;
}

const rounds = { billet: [], nomad: [] };
while (rounds.billet.length < ROUNDS) {
  rounds.billet.push(await withBillet());
  if (hasNomad() && !process.env.BILLET_BENCH_ALONE) rounds.nomad.push(await withNomad());
}
const figure = (tool, name) => median(rounds[tool].map((round) => round[name]));
for (const [name, what, unit, atLeast] of [
  ['first', 'nothing running, to a service that answers', 'ms', 3],
  ['more', 'one more service on a running machine', 'ms', 1.5],
  ['many', '100 services on one machine', 'ms', 5],
  ['firstMemory', 'memory (PSS) of the system itself, 1 service', 'MiB', 1.5],
  ['manyMemory', 'the same, 100 services', 'MiB', 20],
]) {
  report(`${what}: billet`, figure('billet', name), unit);
  if (rounds.nomad.length === 0) continue;
  report('  Nomad', figure('nomad', name), unit);
  report("  Nomad's over billet's", figure('nomad', name) / figure('billet', name), 'times', { atLeast });
}
report('billet status', figure('billet', 'status'), 'ms');
report('  over node -e 0', figure('billet', 'status') / figure('billet', 'node'), 'times', { atMost: 2.5 });
if (!hasNomad()) console.log('  Nomad is left out: micromamba is needed to install it.');
