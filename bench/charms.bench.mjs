// What a hook pays for each hook command that it calls, beside the least that any program costs and beside Node.
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { billetIn, median, report } from './measure.mjs';

const directory = mkdtempSync(join(tmpdir(), 'billet-bench-'));
const billet = billetIn(directory);

/** In milliseconds a call, timed where a hook would run. */
function cost(command, calls) {
  const loop = `a=$(date +%s%N); for i in $(seq ${calls}); do ${command} >/dev/null || exit; done; echo $(($(date +%s%N) - a))`;
  return median([1, 2, 3].map(() => Number(billet('exec', 'idle/0', '--', loop).stdout) / calls / 1e6));
}

mkdirSync(join(directory, 'idle'));
writeFileSync(join(directory, 'idle/metadata.yaml'), 'name: idle');
writeFileSync(join(directory, 'idle/config.yaml'), 'options: { port: { type: int, default: 80 } }');
writeFileSync(join(directory, 'bundle.yaml'), 'idle: { charm: ./idle }');
try {
  billet('deploy', 'bundle.yaml');
  report('config-get --format=json', cost('config-get --format=json', 200), 'ms');
  report('/bin/true', cost('/bin/true', 200), 'ms');
  report('node -e 0', cost('node -e 0', 10), 'ms');
} finally {
  billet('destroy', 'bundle', '--yes');
  billet('controller', 'stop');
  rmSync(directory, { recursive: true });
}
