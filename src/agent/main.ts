// The agent's program. Each mode takes the agent's folder, and the machine's name if the agent is to start at boot.
//   attach  joins its standard streams to the agent, which it starts if need be
//   serve   is the agent
//   halt    ends the agent and its services for good, and leaves their files
import { messageOf } from '../model/errors.ts';
import { ATTACHED } from '../protocol/messages.ts';
import { reachDaemon, serveAsDaemon } from '../system/daemon.ts';
import { canStartAtBoot, SystemdUnit } from '../system/systemd.ts';

const [, program = '', mode, folder = '', machine] = process.argv;
const unit = machine && canStartAtBoot() ? new SystemdUnit(`billet-agent-${machine}`) : undefined;

async function attach(): Promise<void> {
  const socket = await reachDaemon(folder, () => [program, 'serve', folder], unit);
  const leave = (): void => void process.stdout.write('', () => process.exit(0));
  process.stdout.on('error', () => process.exit(0)).write(`\n${ATTACHED}\n`);
  process.stdin.on('end', leave).pipe(socket).on('close', leave).pipe(process.stdout, { end: false });
}

async function halt(): Promise<void> {
  await (await import('./halt.ts')).halt(folder, unit);
  process.exit(0);
}

if (mode === 'serve') {
  process.on('unhandledRejection', (error) => console.error('internal error:', error));
  void serveAsDaemon(folder, async () => (await import('./server.ts')).createAgentServer(folder, program));
} else {
  (mode === 'halt' ? halt : attach)().catch((error) => {
    console.error(messageOf(error));
    process.exit(1);
  });
}
