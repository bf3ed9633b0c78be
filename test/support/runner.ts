// Runs the built command in a process that has run it before. Most of a command's cost is starting Node and compiling.
import { type ChildProcess, spawn } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { join } from 'node:path';

const END = randomUUID();
const ENDED = new RegExp(`${END}(\\d+)\\n$`);
const STREAMS = ['stdout', 'stderr'] as const;

const idle = new Set<Runner>();

/** One process of runner.cjs. It ends with the test's worker, or when a command calls `process.exit`. */
class Runner {
  /** Its uid and gid, or nothing for the test's own. */
  readonly user: string[];
  readonly #child: ChildProcess;
  #output = { stdout: '', stderr: '' };
  #finish = (_code: number | null) => {};

  constructor(user: string[]) {
    this.user = user;
    this.#child = spawn(process.execPath, [join(import.meta.dirname, 'runner.cjs'), END, ...user], {
      cwd: '/',
      env: {},
      stdio: ['ignore', 'pipe', 'pipe', 'ipc'],
    });
    for (const stream of STREAMS) {
      this.#child[stream].setEncoding('utf8').on('data', (text) => {
        this.#output[stream] += text;
        const [code, other] = STREAMS.map((name) => ENDED.exec(this.#output[name])?.[1]);
        if (code && other) this.#finish(Number(code));
      });
    }
    this.#child.on('close', (code) => {
      this.#finish(code);
      idle.delete(this);
    });
  }

  run(request, signal?: AbortSignal) {
    const kill = () => this.#child.kill('SIGKILL');
    signal?.addEventListener('abort', kill);
    idle.delete(this);
    this.#output = { stdout: '', stderr: '' };
    this.#child.send(request);
    return new Promise((resolve) => {
      this.#finish = (code) => {
        signal?.removeEventListener('abort', kill);
        if (!this.#child.killed) idle.add(this);
        const [stdout, stderr] = STREAMS.map((name) => this.#output[name].replace(ENDED, ''));
        resolve({ code, stdout, stderr });
      };
    });
  }
}

/** Runs a program of dist/ to its end, and gives `{ code, stdout, stderr }`. `signal` kills it. */
export function runInRunner(program, args, { cwd = process.cwd(), env, uid, gid, signal }) {
  const user = uid === undefined ? [] : [String(uid), String(gid)];
  const runner = [...idle].find((each) => each.user.join() === user.join()) ?? new Runner(user);
  return runner.run({ program, args, cwd, env }, signal);
}
