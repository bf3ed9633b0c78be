// Runs scripts and reaches sockets on a host, through its provider's `exec`.
import { Duplex } from 'node:stream';
import { text } from 'node:stream/consumers';
import { BilletError } from '../../../model/errors.ts';
import type { Instance } from '../../../model/machines/instance.ts';
import type { Machines } from '../../provider.ts';
import { answerOf, script } from '../../script.ts';
import { FULL_PATH } from '../lxd/lxc.ts';

export interface ContainerHost {
  machines: Machines;
  instance: Instance;
}

/** The host's name in the location's list, or else its id. */
export function nameOfHost({ instance }: ContainerHost): string {
  return String(instance.details?.host ?? instance.id);
}

/** `answer WORD DETAIL` ends a script. `must COMMAND` answers `failed`, and why, unless the command succeeds. */
const PRELUDE = `${FULL_PATH}
answer() { say "$@"; exit; }
must() { why=$("$@" 2>&1 </dev/null) || answer failed "$(printf '%s\\n' "$why" | tail -n 1)"; }`;

const RELAY = `
const socket = require('net').connect(process.argv[1]);
process.stdin.pipe(socket).pipe(process.stdout);
socket.on('error', (error) => console.error(error.message)).on('close', () => process.stdin.destroy());`;

interface HostScript {
  /** What follows "cannot" when no answer comes in time. */
  purpose: string;
  seconds: number;
  body: string;
  args: string[];
}

export async function runScript(
  { machines, instance }: ContainerHost,
  { purpose, seconds, body, args }: HostScript,
  signal: AbortSignal,
): Promise<{ word: string; detail: string }> {
  const limit = AbortSignal.timeout(seconds * 1000);
  const channel = machines.exec(instance, script(`${PRELUDE}\n${body}`, ...args), AbortSignal.any([signal, limit]));
  const answer = answerOf(channel).catch((error) => {
    throw limit.aborted ? new BilletError('unavailable', `cannot ${purpose}: no answer in ${seconds} seconds`) : error;
  });
  channel.stdin.end();
  const [word = '', ...rest] = (await answer).split(' ');
  return { word, detail: rest.join(' ') };
}

/** Connects to a Unix socket on the host, through a relay on the Node that runs the host's agent. */
export function connectThrough({ machines, instance }: ContainerHost, socket: string): Duplex {
  const hangUp = new AbortController();
  const argv = [`${instance.agentDir}/node`, '-e', RELAY, socket];
  const { stdin, stdout, stderr } = machines.exec(instance, argv, hangUp.signal);
  const errorText = text(stderr).catch(() => '');
  const connection = new Duplex({
    read: () => stdout.resume(),
    write: (bytes, _encoding, done) => stdin.write(bytes, () => done()),
    destroy(error, done) {
      hangUp.abort();
      done(error);
    },
  });
  // A write that fails means that the relay has ended, and its standard error says why.
  stdin.on('error', () => {});
  stdout
    .on('data', (bytes) => connection.push(bytes) || stdout.pause())
    .on('error', (error) => connection.destroy(error))
    .on('end', async () => {
      const why = (await errorText).trim().split('\n').at(-1);
      if (why) connection.destroy(new Error(why));
      else connection.push(null);
    });
  return connection;
}
