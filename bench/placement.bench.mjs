// Repairing a renumbered model: `billet plan --against`, whole command, beside `node -e 0`.
import assert from 'node:assert/strict';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { BILLET, median, report, timed } from './measure.mjs';

const ROUNDS = 7;
const UNITS_A_HOST = 10;
const LOST = 0.05;

let seed = 1;
function random() {
  seed = (seed * 48271) % 2147483647;
  return seed / 2147483647;
}

function shuffled(items) {
  return items
    .map((item) => [random(), item])
    .sort(([a], [b]) => a - b)
    .map(([, item]) => item);
}

const range = (count) => [...Array(count).keys()];

/**
 * Each host has ten units out of `variety` applications: three on the host itself, and seven in five containers, two
 * of them shared. The status has other machine ids and unit numbers, no history, and one unit in twenty missing.
 */
function scenario(hosts, variety, tagged) {
  const bundle = { machines: [], applications: range(variety).map(() => []) };
  const status = { machines: {}, applications: {} };
  const numbers = range(variety).map(() => shuffled(range(hosts)));
  let lost = 0;
  for (const [label, id] of shuffled(range(hosts)).entries()) {
    const host = String(id + 17);
    const constraints = tagged ? `tags=host-${label}` : 'cores=4';
    bundle.machines.push(`  ${label}: { constraints: ${constraints} }`);
    status.machines[host] = { constraints, containers: {} };
    const chosen = shuffled(range(variety))
      .slice(0, UNITS_A_HOST)
      .sort((a, b) => a - b);
    for (const [index, application] of chosen.entries()) {
      const leader = index < 8 ? undefined : chosen[index - 2];
      const own = index < 3 ? label : `lxd:${label}`;
      bundle.applications[application].push(
        leader === undefined ? own : `app${leader}/${bundle.applications[leader].length - 1}`,
      );
      if (random() < LOST) {
        lost++;
        continue;
      }
      const machine = index < 3 ? host : `${host}/lxd/${index < 8 ? index : index - 2}`;
      if (index >= 3) status.machines[host].containers[machine] = {};
      status.applications[`app${application}`] ??= { units: {} };
      status.applications[`app${application}`].units[`app${application}/${numbers[application].pop() + 500}`] = {
        machine,
      };
    }
  }
  const applications = bundle.applications.flatMap((to, index) => [
    `  app${index}:`,
    '    charm: ubuntu',
    `    num_units: ${to.length}`,
    '    to:',
    ...to.map((entry) => `      - "${entry}"`),
  ]);
  return { yaml: ['machines:', ...bundle.machines, 'applications:', ...applications, ''].join('\n'), status, lost };
}

const directory = mkdtempSync(join(tmpdir(), 'billet-bench-'));

/** Gives a function that plans the repair once, checks it, and gives the time. */
function prepare(name, ...settings) {
  const { yaml, status, lost } = scenario(...settings);
  const [bundleFile, statusFile] = ['yaml', 'json'].map((ending) => join(directory, `${name}.${ending}`));
  writeFileSync(bundleFile, yaml);
  writeFileSync(statusFile, JSON.stringify(status));
  return () => {
    const result = timed([process.execPath, BILLET, 'plan', bundleFile, '--against', statusFile, '--json']);
    assert.equal(result.status, 0, result.stderr);
    const { changes } = JSON.parse(result.stdout);
    assert.equal(changes.filter(({ kind }) => kind === 'add-unit').length, lost);
    assert.equal(changes.filter(({ kind, machine }) => kind === 'add-machine' && !machine.includes('/')).length, 0);
    return result.ms;
  };
}

try {
  for (const [title, variety, tagged] of [
    ['the same 10 applications on every host', 10, false],
    ['the same, and a tag of its own on each host', 10, true],
    ['10 out of 100 applications, so that no two hosts are alike', 100, false],
  ]) {
    const runs = [
      () => timed([process.execPath, '-e', '0']).ms,
      prepare('small', 100, variety, tagged),
      prepare('large', 1000, variety, tagged),
    ];
    const rounds = range(ROUNDS).map(() => runs.map((run) => run()));
    const [node, small, large] = runs.map((_, index) => median(rounds.map((round) => round[index])));
    console.log(`  ${title}`);
    report('  repair 10,000 units on 1,000 machines', large, 'ms');
    report('  against node -e 0', large / node, 'times', { atMost: 30 });
    report('  against 1,000 units on 100 machines', large / small, 'times', { atMost: 12 });
  }
} finally {
  rmSync(directory, { recursive: true });
}
