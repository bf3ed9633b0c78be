import { spawn } from 'node:child_process';
import { chmodSync, mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { onTestFinished } from 'vitest';
import { runInRunner } from './runner.ts';

export const ROOT = fileURLToPath(new URL('../..', import.meta.url));
export const BILLET = join(ROOT, 'dist/billet.cjs');

export function writeFiles(directory, files) {
  for (const [name, content] of Object.entries(files)) {
    mkdirSync(dirname(join(directory, name)), { recursive: true });
    writeFileSync(join(directory, name), content, { mode: String(content).startsWith('#!') ? 0o755 : 0o644 });
  }
}

/** An empty directory that other users can enter. The caller removes it. */
export function temporaryDirectory() {
  const directory = mkdtempSync(join(tmpdir(), 'billet-test-'));
  chmodSync(directory, 0o755);
  return directory;
}

/** A directory with these files in it, removed when the test ends. */
export function scratch(files = {}) {
  const directory = temporaryDirectory();
  onTestFinished(() => rmSync(directory, { recursive: true, force: true }));
  writeFiles(directory, files);
  return directory;
}

function commandEnvironment(env = {}) {
  return { PATH: process.env.PATH, HOME: process.env.HOME, TMPDIR: process.env.TMPDIR, ...env };
}

/** Starts the built command in a new process. `result` fills as it prints, and `done` gives it once the command has ended. */
export function launch(args, { env = {}, program = BILLET, ...options } = {}) {
  const child = spawn(process.execPath, [program, ...args], {
    ...options,
    env: commandEnvironment(env),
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

/** `TEST_COMMANDS=fresh` gives every command a new process, as in the lab. */
const REUSES_PROCESSES = process.env.TEST_COMMANDS !== 'fresh';

/** The variables that Node reads only as it starts. */
const READ_AT_START = /^(NODE_|LC_|LANG)/;

/**
 * Runs the built command to its end, and gives `{ code, stdout, stderr }`. It reuses a process, unless a variable or
 * another of `spawn`'s options needs a new one. So does a command that opens the database, which SQLite's addon holds
 * open until the process ends.
 */
export function billet(args, { program = BILLET, cwd, env = {}, uid, gid, signal, ...others } = {}) {
  const opensDatabase = args[0] === 'controller' && ['backup', 'restore'].includes(args[1]);
  const needsNewProcess =
    opensDatabase || Object.keys(others).length > 0 || Object.keys(env).some((name) => READ_AT_START.test(name));
  if (needsNewProcess || !REUSES_PROCESSES) return launch(args, { program, cwd, env, uid, gid, ...others }).done;
  return runInRunner(program, args, { cwd, env: commandEnvironment(env), uid, gid, signal });
}
