// `npm start`: deploys the demo, and says what to try next.
import { execFileSync, spawnSync } from 'node:child_process';

const BILLET = 'dist/billet.cjs';

const { status } = spawnSync(process.execPath, [BILLET, 'deploy', 'examples/demo/blueprint.yaml'], {
  stdio: 'inherit',
});
if (status !== 0) process.exit(1);

const { applications } = JSON.parse(execFileSync(process.execPath, [BILLET, 'status', 'demo', '--json']));
const [{ address, ports }] = Object.values(applications.balancer.units);
const [{ pid }] = Object.values(applications.web.units);
const url = `http://${address}:${ports.http}/`;
const steps = [
  [`curl ${url}`, 'each answer comes from the next web unit'],
  [`${BILLET} status demo`, 'what runs where'],
  [`kill -9 ${pid}`, 'a web unit dies, and comes back'],
  [`${BILLET} scale web 3 -d demo`, 'the balancer learns of the new unit'],
  [`${BILLET} logs -f -d demo`, 'follow their output'],
  [`${BILLET} destroy demo`, 'remove it all'],
];
const width = Math.max(...steps.map(([command]) => command.length));
console.log(`\nThe demo is running at ${url}\n\nNext, try:`);
for (const [command, why] of steps) console.log(`  ${command.padEnd(width)}  # ${why}`);
