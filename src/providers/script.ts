// Shell scripts on a machine. They need only what POSIX and BusyBox have, and get users' text only as arguments.
import type { Readable } from 'node:stream';
import { BilletError } from '../model/errors.ts';
import type { Channel } from './provider.ts';

const MARK = 'billet:';

/**
 * Functions for every script. `say WORDS` answers. `receive FILE SIZE` asks for a payload and writes it, whole or not
 * at all.
 */
const PRELUDE = `say() { printf '\\n${MARK}%s\\n' "$*"; }
fail() { printf '%s\\n' "$*" >&2; exit 1; }
receive() {
  say send
  head -c "$2" >"$1.$$" && [ "$(wc -c <"$1.$$")" -eq "$2" ] && mv "$1.$$" "$1" || { rm -f "$1.$$"; exit 1; }
}`;

export function script(text: string, ...args: string[]): string[] {
  return ['sh', '-c', `${PRELUDE}\n${text}`, 'billet', ...args];
}

/** Quotes text as one word for a POSIX shell. */
export function quoted(text: string): string {
  return `'${text.replaceAll("'", "'\\''")}'`;
}

/**
 * Resolves to a script's first answer, after which the script must wait or end. If it ends with no answer, the last
 * line of its standard error is the error.
 */
export function answerOf({ stdin, stdout, stderr }: Channel, payload?: () => Readable): Promise<string> {
  let errorText = '';
  const stderrClosed = new Promise((resolve) => stderr.on('close', resolve));
  stderr.on('data', (bytes: Buffer) => {
    errorText = (errorText + bytes).slice(-2000);
  });
  // A write that fails means that the script has ended, and its standard error says why.
  stdin.on('error', () => {});

  return new Promise((resolve, reject) => {
    let rest = Buffer.alloc(0);
    const onData = (bytes: Buffer): void => {
      const all = Buffer.concat([rest, bytes]);
      rest = all.subarray(all.lastIndexOf('\n') + 1);
      for (const line of all.toString('utf8', 0, all.length - rest.length).split('\n')) {
        if (line === `${MARK}send`) payload?.().on('error', reject).pipe(stdin, { end: false });
        else if (line.startsWith(MARK)) {
          stdout.off('data', onData);
          resolve(line.slice(MARK.length));
        }
      }
    };
    const onClose = async (): Promise<void> => {
      await stderrClosed;
      reject(new BilletError('unavailable', errorText.trim().split('\n').at(-1) || 'the connection ended'));
    };
    stdout.on('data', onData).on('error', reject).on('close', onClose);
  });
}
