import { type ChildProcessWithoutNullStreams, spawn } from 'node:child_process';
import { errnoOf } from '../../../model/errors.ts';
import { baseEnvironment } from '../../../system/processes/environment.ts';

/** A marker that is printed before the command starts. Output before it comes from the login's start-up files. */
const START = 'billet:start\n';
const END = 'billet-end';
const LOGIN_TIMEOUT_MS = 30_000;

/**
 * A shell loop that runs each line that it is sent. It ends when its input closes, and so whenever the controller ends.
 */
export const COMMAND_LOOP = `while read -r line; do (eval "$line") </dev/null 2>&1; printf '\\n%s\\n' ${END}; done`;

/** One ssh process. */
export class Client {
  readonly child: ChildProcessWithoutNullStreams;
  /** Resolves to the exit status of ssh. */
  readonly ended: Promise<number | null>;
  stderr = '';

  constructor(args: string[], cwd: string, agent: string | undefined) {
    this.child = spawn('ssh', args, { cwd, env: { ...baseEnvironment(), ...(agent && { SSH_AUTH_SOCK: agent }) } });
    this.ended = new Promise((resolve) => this.child.on('close', resolve));
    this.child.on('error', (error) => {
      this.stderr = errnoOf(error) === 'ENOENT' ? "there is no ssh here; install OpenSSH's client" : error.message;
    });
    this.child.stdin.on('error', () => {});
    this.child.stderr.on('data', (bytes: Buffer) => {
      this.stderr = (this.stderr + bytes).slice(-4000);
    });
  }

  /**
   * Sends a line of shell, and resolves to whether the host has begun to run it. From then on, standard output is the
   * line's alone.
   */
  begin(line: string): Promise<boolean> {
    const { stdin, stdout } = this.child;
    stdin.write(`newline=\${IFS#??}; printf '%s\\n' ${START.trim()}; ${line}\n`);
    const timer = setTimeout(() => {
      this.stderr = 'the login does not finish; see whether its start-up files wait for something';
      this.child.kill();
    }, LOGIN_TIMEOUT_MS);
    return new Promise<boolean>((resolve) => {
      let noise = Buffer.alloc(0);
      const onData = (bytes: Buffer): void => {
        noise = Buffer.concat([noise.subarray(-1000), bytes]);
        const at = noise.indexOf(START);
        if (at < 0) return;
        stdout.off('data', onData).pause();
        stdout.unshift(noise.subarray(at + START.length));
        resolve(true);
      };
      stdout.on('data', onData);
      void this.ended.then((code) => {
        // The remote side ended the session. Some login shells, such as nologin, say why on standard output.
        if (code !== 255 && code !== null) this.stderr += `\n${noise}`;
        resolve(false);
      });
    }).finally(() => clearTimeout(timer));
  }

  /**
   * Runs one line in a client that has begun COMMAND_LOOP. Resolves to all that it printed, or to nothing if ssh has
   * ended.
   */
  runBatch(line: string): Promise<string | undefined> {
    const { stdin, stdout } = this.child;
    return new Promise((resolve) => {
      const pieces: Buffer[] = [];
      const onClose = (): void => finish();
      const finish = (printed?: string): void => {
        stdout.off('data', onData).off('close', onClose);
        resolve(printed);
      };
      const onData = (bytes: Buffer): void => {
        pieces.push(bytes);
        const text = Buffer.concat(pieces).toString();
        if (text.endsWith(`\n${END}\n`)) finish(text.slice(0, -END.length - 1));
      };
      if (stdout.destroyed) return finish();
      stdout.on('data', onData).on('close', onClose);
      stdin.write(`${line}\n`);
    });
  }
}
