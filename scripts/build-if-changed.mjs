// Builds, unless the sources and dist/ are as the last build left them. A build takes seconds, and most scripts need one.
import { createHash } from 'node:crypto';
import { existsSync, mkdirSync, readdirSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';

const INPUTS = ['src', 'scripts', 'package.json', 'package-lock.json', 'tsconfig.json'];
/** It is in node_modules so that `npm ci`, which may change the bundled libraries, removes it. */
const RECORD = 'node_modules/.cache/last-build';

function filesAt(path) {
  const stats = statSync(path, { throwIfNoEntry: false });
  if (!stats?.isDirectory()) return stats ? [path] : [];
  return readdirSync(path).flatMap((name) => filesAt(join(path, name)));
}

function digestOf(paths) {
  const hash = createHash('sha256');
  for (const file of paths.flatMap(filesAt).sort()) {
    const content = readFileSync(file);
    hash.update(`${file}\0${content.length}\0`).update(content);
  }
  return hash.digest('hex');
}

// The sources are read before the build, so that an edit during the build causes another.
const inputs = digestOf(INPUTS);
const describe = () => `${inputs} ${digestOf(['dist'])}\n`;

if (!existsSync(RECORD) || readFileSync(RECORD, 'utf8') !== describe()) {
  await import('./build.mjs');
  mkdirSync(dirname(RECORD), { recursive: true });
  writeFileSync(RECORD, describe());
}
