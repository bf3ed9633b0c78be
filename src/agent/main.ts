// The agent's program. `attach FOLDER` joins its standard streams to the agent, and starts that with `serve FOLDER`.
import { messageOf } from '../model/errors.ts';
import { ATTACHED } from '../protocol/messages.ts';
import { reachDaemon, serveAsDaemon } from '../system/daemon.ts';

const [, program = '', mode, folder = ''] = process.argv;

async function attach(): Promise<void> {
  const socket = await reachDaemon(folder, () => [program, 'serve', folder]);
  const leave = (): void => void process.stdout.write('', () => process.exit(0));
  process.stdout.on('error', () => process.exit(0)).write(`\n${ATTACHED}\n`);
  process.stdin.on('end', leave).pipe(socket).on('close', leave).pipe(process.stdout, { end: false });
}

if (mode === 'serve') {
  process.on('unhandledRejection', (error) => console.error('internal error:', error));
  void serveAsDaemon(folder, async () => (await import('./server.ts')).createAgentServer(folder, program));
} else {
  attach().catch((error) => {
    console.error(messageOf(error));
    process.exit(1);
  });
}
