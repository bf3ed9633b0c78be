// The agent is one file, which begins with this. Its bundles follow as comments, which Node skips far sooner than code.
// They are compressed, since every machine is sent the file.
import { readFileSync } from 'node:fs';
import { inflateRawSync } from 'node:zlib';
import { loaderFor, RUNTIME } from '../system/bytecode.ts';

// Held from the start, since a successor may delete the file.
const program = readFileSync(__filename);

function unpack(name: string): Buffer | undefined {
  const heading = `\n//${name} `;
  const start = program.indexOf(heading);
  if (start < 0) return undefined;
  const packed = program.toString('latin1', start + heading.length, program.indexOf('\n', start + 1));
  return inflateRawSync(Buffer.from(packed, 'base64'), { chunkSize: 1 << 20 });
}

loaderFor((name) => {
  const source = unpack(name);
  if (!source) throw new Error(`${__filename} is damaged; delete it, and it will be sent again`);
  return { source, filename: __filename, bytecode: unpack(`${name}@${RUNTIME}`) };
})('./agent-main.cjs');
