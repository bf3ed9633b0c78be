// Reaches a machine's agent, on top of a provider's one way to run a command.
import { BilletError, isBilletError, messageOf } from '../../model/errors.ts';
import type { ControllerCalls } from '../../protocol/messages.ts';
import { type Handlers, Peer } from '../../protocol/peer.ts';
import type { AgentTarget, Rpc } from '../engine/connections.ts';
import type { Context } from '../engine/context.ts';
import type { Clock } from '../env.ts';
import { attach } from './install.ts';

interface Dialled {
  rpc: Rpc;
  pid: number;
  /** Once the connection has closed: why, if the machine fell silent. An agent that merely exits is started again. */
  silence(): string | undefined;
}

const PING_INTERVAL_MS = 5000;
/** Missed pings are counted, not timed, so that a pause of the controller's own is not held against the machine. */
const PINGS_MISSED = 3;

/** Connects to the machine's agent, after installing, starting or replacing it as need be. */
export async function dial(
  { env, epoch, signal }: Context,
  target: AgentTarget,
  handlers: Handlers<ControllerCalls>,
): Promise<Dialled> {
  const { store, agent } = env;
  for (let replaced = false; ; replaced = true) {
    const disconnect = new AbortController();
    const release = (): void => {
      signal.removeEventListener('abort', release);
      disconnect.abort();
    };
    signal.throwIfAborted();
    signal.addEventListener('abort', release);
    let silence: string | undefined;
    try {
      const { stdin, stdout } = await attach(env, target, disconnect.signal);
      stdout.on('error', (error) => {
        if (isBilletError(error)) silence = error.message;
      });
      const rpc: Rpc = new Peer(stdout, stdin, handlers);
      void rpc.closed.then(release);
      const greeting = rpc.call('hello', { store: store.identity.id, epoch });
      keepAlive(env.clock, rpc, greeting, () =>
        stdout.destroy(new BilletError('unavailable', `the agent on ${target.name} does not answer`)),
      );
      const { build, pid } = await greeting;
      if (build === agent.build.id) return { rpc, pid, silence: () => silence };
      if (replaced) throw new BilletError('conflict', `an agent of another build (${build}) keeps running there`);
      await rpc.call('retire');
      await rpc.closed;
    } catch (error) {
      release();
      if (silence) throw new BilletError('unavailable', silence);
      if (isBilletError(error) && error.code === 'unavailable') throw error;
      throw new BilletError('failed', `cannot start the agent on ${target.name}: ${messageOf(error)}`);
    }
  }
}

/** A frozen agent or a silent network closes no connection, so missed pings must close it. */
function keepAlive(clock: Clock, rpc: Rpc, greeting: Promise<unknown>, onSilence: () => void): void {
  /** Zero once the last call has been answered. */
  let waited = 0;
  const expect = (answer: Promise<unknown>): void => {
    waited = 1;
    answer.then(
      () => (waited = 0),
      () => rpc.close(),
    );
  };
  const tick = (): void => {
    if (!rpc.isOpen) return;
    if (waited === 0) expect(rpc.call('ping'));
    else if (waited++ === PINGS_MISSED) onSilence();
    tickLater();
  };
  // Pings go out on the second, so that a controller with thousands of agents wakes for many of them at once.
  const tickLater = (): void => void clock.after(PING_INTERVAL_MS - (clock.now() % 1000), tick);
  expect(greeting);
  tickLater();
}
