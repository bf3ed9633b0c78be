// Installing the agent and reaching it, on top of a provider's one way to run a command.
import type { Readable } from 'node:stream';
import { BilletError } from '../model/errors.ts';
import type { Instance } from '../model/instance.ts';
import { type AgentCalls, ATTACHED, type ControllerCalls } from '../protocol/messages.ts';
import { type Handlers, Peer } from '../protocol/peer.ts';
import type { Provider } from '../providers/provider.ts';
import type { World } from './world.ts';

export type Link = Peer<AgentCalls, ControllerCalls>;

const SEND = 'billet:send';
const DIAL_TIMEOUT = 30_000;
const PING_EVERY = 5000;
const PING_TIMEOUT = 10_000;

/** Takes the agent's folder, the build's id and the program's size. The program is named by its content. */
const BOOTSTRAP = `
umask 077
program=$1/agent-$2.cjs
if [ ! -f "$program" ]; then
  mkdir -p "$1" && printf '\\n${SEND}\\n' && head -c "$3" >"$program.$$" && [ "$(wc -c <"$program.$$")" -eq "$3" ] &&
    mv "$program.$$" "$program" || { rm -f "$program.$$"; exit 1; }
fi
exec node "$program" attach "$1"`;

/** Connects to the machine's agent, after installing, starting or replacing it as need be. */
export async function dial(
  world: World,
  provider: Provider,
  instance: Instance,
  handlers: Handlers<ControllerCalls>,
  signal: AbortSignal,
): Promise<{ link: Link; pid: number }> {
  const { store, agent, clock } = world;
  for (let replaced = false; ; replaced = true) {
    const hangUp = new AbortController();
    const cancelTimer = clock.after(DIAL_TIMEOUT, () => hangUp.abort());
    const abort = (): void => hangUp.abort();
    signal.addEventListener('abort', abort);
    const release = (): void => {
      signal.removeEventListener('abort', abort);
      hangUp.abort();
    };
    try {
      const link = await attach(world, provider, instance, handlers, hangUp.signal);
      void link.closed.then(release);
      const { build, pid } = await link.call('hello', { store: store.identity.id, epoch: store.identity.epoch });
      if (build === agent.build.id) {
        keepAlive(world, link);
        return { link, pid };
      }
      if (replaced) throw new BilletError('conflict', `an agent of another build (${build}) keeps running there`);
      await link.call('retire');
      await link.closed;
    } catch (error) {
      const late = hangUp.signal.aborted && !signal.aborted;
      release();
      throw late ? new BilletError('unavailable', 'its agent does not answer') : error;
    } finally {
      cancelTimer();
    }
  }
}

async function attach(
  { agent }: World,
  provider: Provider,
  instance: Instance,
  handlers: Handlers<ControllerCalls>,
  signal: AbortSignal,
): Promise<Link> {
  const argv = ['sh', '-c', BOOTSTRAP, 'billet', instance.agentDir, agent.build.id, String(agent.code.length)];
  const { stdin, stdout, stderr } = provider.exec(instance, argv, signal);
  let complaint = '';
  const complained = new Promise((resolve) => stderr.on('close', resolve));
  stderr.on('data', (bytes: Buffer) => {
    complaint = (complaint + bytes).slice(-2000);
  });
  // A write that fails means that the command has ended, and its standard error says why.
  stdin.on('error', () => {});
  if (await readUntilAttached(stdout, () => stdin.write(agent.code))) return new Peer(stdout, stdin, handlers);
  await complained;
  throw new BilletError(
    'unavailable',
    `cannot start its agent: ${complaint.trim().split('\n').at(-1) || 'the connection ended'}`,
  );
}

/** The agent says nothing until it is spoken to, so nothing follows the last marker. */
function readUntilAttached(stdout: Readable, send: () => void): Promise<boolean> {
  return new Promise((resolve) => {
    let text = '';
    const onData = (bytes: Buffer): void => {
      const lines = (text + bytes).split('\n');
      text = lines.pop()?.slice(-100) ?? '';
      if (lines.includes(SEND)) send();
      if (!lines.includes(ATTACHED)) return;
      stdout.off('data', onData);
      resolve(true);
    };
    stdout
      .on('data', onData)
      .on('error', () => {})
      .on('close', () => resolve(false));
  });
}

/** A frozen agent or a silent network closes no connection, so silence has to. */
function keepAlive({ clock }: World, link: Link): void {
  const ping = (): void => {
    const cancelTimer = clock.after(PING_TIMEOUT, () => link.close());
    const again = (): unknown => clock.after(PING_EVERY, ping);
    link
      .call('ping')
      .then(again, () => link.close())
      .finally(cancelTimer);
  };
  clock.after(PING_EVERY, ping);
}
