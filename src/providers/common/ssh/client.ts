import { type ChildProcessWithoutNullStreams, spawn } from 'node:child_process';
import { errnoOf } from '../../../model/errors.ts';
import { baseEnvironment } from '../../../system/processes/environment.ts';

/** What comes before this is the login's own noise. */
const START = 'billet:start\n';
const END = 'billet-end';
const LOGIN_TIMEOUT = 30_000;

/** Runs each line that it is sent. It ends when its input closes, and so with the controller, however that ends. */
export const ERRANDS = `while read -r line; do (eval "$line") </dev/null 2>&1; printf '\\n%s\\n' ${END}; done`;

/** One run of ssh. */
export class Client {
  readonly child: ChildProcessWithoutNullStreams;
  /** With its exit status. */
  readonly ended: Promise<number | null>;
  complaint = '';

  constructor(args: string[], cwd: string, agent: string | undefined) {
    this.child = spawn('ssh', args, { cwd, env: { ...baseEnvironment(), ...(agent && { SSH_AUTH_SOCK: agent }) } });
    this.ended = new Promise((resolve) => this.child.on('close', resolve));
    this.child.on('error', (error) => {
      this.complaint = errnoOf(error) === 'ENOENT' ? "there is no ssh here; install OpenSSH's client" : error.message;
    });
    this.child.stdin.on('error', () => {});
    this.child.stderr.on('data', (bytes: Buffer) => {
      this.complaint = (this.complaint + bytes).slice(-4000);
    });
  }

  /** Whether the host has begun to run the line. From then on, standard output is the line's alone. */
  begin(line: string): Promise<boolean> {
    const { stdin, stdout } = this.child;
    stdin.write(`newline=\${IFS#??}; printf '%s\\n' ${START.trim()}; ${line}\n`);
    const timer = setTimeout(() => {
      this.complaint = 'the login does not finish; see whether its start-up files wait for something';
      this.child.kill();
    }, LOGIN_TIMEOUT);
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
        // It was the host that gave up, and nologin, for one, says why on standard output.
        if (code !== 255 && code !== null) this.complaint += `\n${noise}`;
        resolve(false);
      });
    }).finally(() => clearTimeout(timer));
  }

  /** For one that runs ERRANDS, a line at a time. Gives all that the line printed, or nothing if ssh has ended. */
  errand(line: string): Promise<string | undefined> {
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
