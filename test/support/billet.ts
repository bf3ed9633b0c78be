import { spawn } from 'node:child_process';
import { chmodSync, mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { onTestFinished } from 'vitest';

export const ROOT = fileURLToPath(new URL('../..', import.meta.url));
export const BILLET = join(ROOT, 'dist/billet.cjs');

export function writeFiles(directory, files) {
  for (const [name, content] of Object.entries(files)) {
    mkdirSync(dirname(join(directory, name)), { recursive: true });
    writeFileSync(join(directory, name), content, { mode: String(content).startsWith('#!') ? 0o755 : 0o644 });
  }
}

/** A directory with these files in it, removed when the test ends. */
export function scratch(files = {}) {
  const directory = mkdtempSync(join(tmpdir(), 'billet-test-'));
  chmodSync(directory, 0o755);
  onTestFinished(() => rmSync(directory, { recursive: true, force: true }));
  writeFiles(directory, files);
  return directory;
}

/** Starts the built command. `result` fills as it prints, and `done` gives it once the command has ended. */
export function launch(args, { env = {}, program = BILLET, ...options } = {}) {
  const child = spawn(process.execPath, [program, ...args], {
    ...options,
    env: { PATH: process.env.PATH, HOME: process.env.HOME, TMPDIR: process.env.TMPDIR, ...env },
    stdio: ['ignore', 'pipe', 'pipe'],
  });
  const result = { code: undefined, stdout: '', stderr: '' };
  for (const stream of ['stdout', 'stderr']) {
    child[stream].setEncoding('utf8').on('data', (text) => {
      result[stream] += text;
    });
  }
  const done = new Promise((resolve) => child.on('close', (code) => resolve(Object.assign(result, { code }))));
  return { child, result, done };
}

/** Runs the built command to its end, and gives `{ code, stdout, stderr }`. */
export function billet(args, options) {
  return launch(args, options).done;
}
