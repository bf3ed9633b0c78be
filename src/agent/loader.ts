// The agent is one file, which begins with this. Its bundles follow as comments, which Node skips far sooner than code.
import { readFileSync } from 'node:fs';
import { loaderFor } from '../system/bytecode.ts';

// Held from the start, since a successor may delete the file.
const program = readFileSync(__filename);

loaderFor((name) => {
  const heading = `\n//${name} `;
  const start = program.indexOf(heading) + heading.length;
  return [Buffer.from(JSON.parse(program.toString('utf8', start, program.indexOf('\n', start)))), __filename];
})('./agent-main.cjs');
