// Bundles src/ into dist/.
import { createHash } from 'node:crypto';
import { existsSync, mkdirSync, readdirSync, readFileSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { dirname } from 'node:path';
import { bundleAgent, bundleCommand, bundleConsole, bundleController } from './bundle.mjs';

function entry(name) {
  return [name, readFileSync(`scripts/entries/${name}`, 'utf8')];
}

function read(name) {
  return existsSync(`dist/${name}`) ? readFileSync(`dist/${name}`, 'utf8') : undefined;
}

/** The text of build.json. The id covers `files`. The time orders two builds of one version, so it changes only with the id. */
function describeBuild(files) {
  const { version } = JSON.parse(readFileSync('package.json', 'utf8'));
  const id = createHash('sha256')
    .update(JSON.stringify([version, files]))
    .digest('hex')
    .slice(0, 16);
  const previous = JSON.parse(read('build.json') ?? '{}');
  return JSON.stringify({ version, id, builtAt: previous.id === id ? previous.builtAt : Date.now() });
}

/** Writes by renaming, so that a command that starts during the build never reads half a file. */
function write(name, text) {
  const path = `dist/${name}`;
  mkdirSync(dirname(path), { recursive: true });
  writeFileSync(`${path}.new`, text, { mode: text.startsWith('#!') ? 0o755 : 0o644 });
  renameSync(`${path}.new`, path);
}

const [cli, controller, agent, page] = await Promise.all([
  bundleCommand(),
  bundleController(),
  bundleAgent(),
  bundleConsole(),
]);
// The build's id leaves out the command, since a change to the command alone is no reason to replace a controller.
const runtime = [...controller, entry('controller.cjs'), ...agent, ...page];
const files = new Map([...runtime, ...cli, entry('billet.cjs'), ['build.json', describeBuild(runtime)]]);

// In this order, so that no file names a chunk that is not there yet.
for (const [name, text] of files) {
  if (read(name) !== text) write(name, text);
}
const directories = new Set([...files.keys()].map(dirname));
for (const name of readdirSync('dist', { recursive: true })) {
  if (!files.has(name) && !directories.has(name)) rmSync(`dist/${name}`, { recursive: true, force: true });
}
