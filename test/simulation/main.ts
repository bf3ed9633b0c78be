// The program that run.mjs builds and starts.
import { parseArgs } from 'node:util';
import { crashHistory, randomHistory } from './history.ts';
import { Violation } from './scheduler.ts';
import type { Simulation } from './simulation.ts';

const { values } = parseArgs({
  options: {
    from: { type: 'string', default: '1' },
    count: { type: 'string', default: '10000' },
    seed: { type: 'string' },
    trace: { type: 'boolean' },
    crashes: { type: 'string' },
    until: { type: 'string' },
    without: { type: 'string' },
  },
});
const print = values.trace ? console.log : undefined;
const totals: Record<string, number> = {};
let [passed, failed] = [0, 0];

/** Gives nothing if it fails. */
async function attempt(flags: string, history: () => Promise<Simulation>): Promise<Simulation | undefined> {
  print?.(`history ${flags}`);
  try {
    const simulation = await history();
    const counts = { ...simulation.counts, step: simulation.scheduler.steps };
    for (const [what, count] of Object.entries(counts)) totals[what] = (totals[what] ?? 0) + count;
    passed++;
    return simulation;
  } catch (error) {
    const why = error instanceof Violation ? error.message : error.stack;
    const without = values.without ? ` --without ${values.without}` : '';
    console.log(`FAILED: ${why}\n  replay it: npm run simulate -- ${flags}${without} --trace`);
    failed++;
    if (values.until && why.includes(values.until)) finish();
  }
}

async function randomHistories(): Promise<void> {
  const [from, count] = (values.seed ? [values.seed, 1] : [values.from, values.count]).map(Number);
  if (!Number.isInteger(from) || !(count > 0)) throw new Error('--seed, --from and --count take whole numbers');
  for (let seed = from; seed < from + count; seed++) {
    await attempt(`--seed ${seed}`, () => randomHistory(seed, print));
    if ((passed + failed) % 500 === 0) console.log(`up to seed ${seed}, ${failed} failed`);
  }
}

/** The seed is the point to crash at. Without one, a history with no crash counts the points. */
async function crashHistories(cloud: string): Promise<void> {
  if (cloud !== 'replaying' && cloud !== 'forgetful') throw new Error('--crashes takes "replaying" or "forgetful"');
  const run = (crashAt: number) =>
    attempt(`--crashes ${cloud} --seed ${crashAt}`, () =>
      crashHistory({ isShared: false, replays: cloud === 'replaying', crashAt }, print),
    );
  const first = await run(Number(values.seed ?? 0));
  for (let point = 1; first && !values.seed && point <= first.points; point++) await run(point);
}

function finish(): never {
  const { user, system } = process.cpuUsage();
  const counts = Object.entries(totals).sort(([a], [b]) => (a < b ? -1 : 1));
  console.log(`\n${counts.map(([what, count]) => `${what}: ${count}`).join(', ')}`);
  console.log(`${((user + system) / 1000 / (passed + failed)).toFixed(1)} ms of CPU a history`);
  console.log(`${passed} passed, ${failed} failed`);
  process.exit(failed > 0 ? 1 : 0);
}

void (values.crashes ? crashHistories(values.crashes) : randomHistories()).then(finish);
