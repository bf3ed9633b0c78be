// The agent's program. Each mode takes the agent's folder, and the machine's name if the agent is to start at boot.
//   attach  relays its standard streams to the agent, which it starts if need be
//   join    becomes the agent, with the streams that its shell hands it as the first connection; or relays, if one runs
//   serve   is the agent
//   halt    ends the agent and its services for good, and leaves their files
import { closeSync, writeSync } from 'node:fs';
import { type Server, Socket } from 'node:net';
import type { Readable, Writable } from 'node:stream';
import { messageOf } from '../model/errors.ts';
import { ATTACHED } from '../protocol/messages.ts';
import { becomeDaemon, freshLog, reachDaemon, serveAsDaemon } from '../system/processes/daemon.ts';
import { baseEnvironment } from '../system/processes/environment.ts';
import { canStartAtBoot, SystemdUnit } from '../system/processes/systemd.ts';

/** Where `join` finds its shell's standard streams. Its own already lead where a daemon's should. */
const SHELL = { errors: 3, input: 4, output: 5 };

const [, program = '', mode, folder = '', machine, shell] = process.argv;
const unit = machine && canStartAtBoot() ? new SystemdUnit(`billet-agent-${machine}`) : undefined;

async function prepare(): Promise<Server> {
  process.on('unhandledRejection', (error) => console.error('internal error:', error));
  return (await import('./server.ts')).createAgentServer(folder, program);
}

async function relay(input: Readable, output: Writable): Promise<void> {
  const socket = await reachDaemon(folder, () => [program, 'serve', folder], unit);
  const leave = (): void => void output.write('', () => process.exit(0));
  output.on('error', () => process.exit(0)).write(`\n${ATTACHED}\n`);
  input.on('end', leave).pipe(socket).on('close', leave).pipe(output, { end: false });
}

async function join(): Promise<void> {
  Object.assign(process.env, baseEnvironment());
  const input = new Socket({ fd: SHELL.input, readable: true, writable: false }).on('error', () => {});
  const output = new Socket({ fd: SHELL.output, readable: false, writable: true }).on('error', () => {});
  const server = await becomeDaemon(folder, prepare);
  if (!server) return relay(input, output);
  freshLog(folder);
  closeSync(SHELL.errors);
  // Once the shell has gone, its number may be a stranger's.
  input.on('close', () => process.ppid === Number(shell) && process.kill(process.ppid));
  output.write(`\n${ATTACHED}\n`);
  server.emit('connection', input, output);
}

async function halt(): Promise<void> {
  await (await import('./uninstall.ts')).halt(folder, unit);
  process.exit(0);
}

if (mode === 'serve') void serveAsDaemon(folder, prepare);
else {
  (mode === 'halt' ? halt() : mode === 'join' ? join() : relay(process.stdin, process.stdout)).catch((error) => {
    try {
      writeSync(mode === 'join' ? SHELL.errors : 2, `${messageOf(error)}\n`);
    } finally {
      process.exit(1);
    }
  });
}
