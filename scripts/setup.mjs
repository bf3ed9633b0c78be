// Installs the dependencies if they are missing, then builds. Uses nothing but Node until they are there.
import { execFileSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { fileURLToPath } from 'node:url';

process.chdir(fileURLToPath(new URL('..', import.meta.url)));

function isInstalled([name, version]) {
  try {
    return JSON.parse(readFileSync(`node_modules/${name}/package.json`, 'utf8')).version === version;
  } catch {
    return false;
  }
}

const { dependencies, devDependencies } = JSON.parse(readFileSync('package.json', 'utf8'));
if (!Object.entries({ ...dependencies, ...devDependencies }).every(isInstalled)) {
  // The flags undo what `npm install -g` or `npm pack --dry-run` leaves in the environment.
  const flags = ['--global=false', '--dry-run=false', '--prefix', '.', '--include=dev', '--ignore-scripts'];
  execFileSync('npm', ['ci', ...flags, '--no-audit', '--no-fund'], { stdio: ['ignore', 2, 2] });
}
await import('./build-if-changed.mjs');
