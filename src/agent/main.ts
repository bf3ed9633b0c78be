// The agent's program. Each mode takes the agent's directory, and the machine's name if the agent is to start at boot.
//   attach  relays its standard streams to the agent, which it starts if need be
//   serve   is the agent
//   halt    ends the agent and its services for good, and leaves their files
import type { Server } from 'node:net';
import { UNIT_KINDS } from '../drivers/agent-drivers.ts';
import { messageOf } from '../model/errors.ts';
import { ATTACHED } from '../protocol/messages.ts';
import { reachDaemon, serveAsDaemon } from '../system/processes/daemon.ts';
import { canStartAtBoot, SystemdUnit } from '../system/processes/systemd.ts';

const [, program = '', mode, directory = '', machine] = process.argv;
const unit = machine && canStartAtBoot() ? new SystemdUnit(`billet-agent-${machine}`) : undefined;

async function prepare(): Promise<Server> {
  process.on('unhandledRejection', (error) => console.error('internal error:', error));
  return (await import('./server.ts')).createAgentServer(directory, program, UNIT_KINDS);
}

async function attach(): Promise<void> {
  const { stdin, stdout } = process;
  const socket = await reachDaemon(directory, () => [process.execPath, program, 'serve', directory], unit);
  const leave = (): void => void stdout.write('', () => process.exit(0));
  stdout.on('error', () => process.exit(0)).write(`\n${ATTACHED}\n`);
  stdin.on('end', leave).pipe(socket).on('close', leave).pipe(stdout, { end: false });
}

async function halt(): Promise<void> {
  await (await import('./uninstall.ts')).uninstall(directory, unit);
  process.exit(0);
}

function fail(error: unknown): void {
  process.stderr.write(`${messageOf(error)}\n`, () => process.exit(1));
}

if (mode === 'serve') void serveAsDaemon(directory, prepare);
else if (mode === 'halt') halt().catch(fail);
else attach().catch(fail);
