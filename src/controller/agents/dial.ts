// Reaching a machine's agent, on top of a provider's one way to run a command.
import { BilletError, isBilletError, messageOf } from '../../model/errors.ts';
import type { AgentCalls, ControllerCalls } from '../../protocol/messages.ts';
import { type Handlers, Peer } from '../../protocol/peer.ts';
import type { World } from '../env.ts';
import { attach, type Target } from './install.ts';

export type Link = Peer<AgentCalls, ControllerCalls>;

interface Line {
  link: Link;
  pid: number;
  /** Once the link has closed: why, if the machine fell silent. An agent that merely exits is started again. */
  silence(): string | undefined;
}

const PING_EVERY = 5000;
/** Counted, not timed, so that a pause of the controller's own is not held against the machine. */
const PINGS_MISSED = 3;

/** Connects to the machine's agent, after installing, starting or replacing it as need be. */
export async function dial(
  world: World,
  target: Target,
  handlers: Handlers<ControllerCalls>,
  signal: AbortSignal,
): Promise<Line> {
  const { store, agent } = world;
  for (let replaced = false; ; replaced = true) {
    const hangUp = new AbortController();
    const release = (): void => {
      signal.removeEventListener('abort', release);
      hangUp.abort();
    };
    signal.throwIfAborted();
    signal.addEventListener('abort', release);
    let silence: string | undefined;
    try {
      const { stdin, stdout } = await attach(world, target, hangUp.signal);
      stdout.on('error', (error) => {
        if (isBilletError(error)) silence = error.message;
      });
      const link: Link = new Peer(stdout, stdin, handlers);
      void link.closed.then(release);
      const greeting = link.call('hello', { store: store.identity.id, epoch: world.epoch ?? store.identity.epoch });
      keepAlive(world, link, greeting, () =>
        stdout.destroy(new BilletError('unavailable', `the agent on ${target.name} does not answer`)),
      );
      const { build, pid } = await greeting;
      if (build === agent.build.id) return { link, pid, silence: () => silence };
      if (replaced) throw new BilletError('conflict', `an agent of another build (${build}) keeps running there`);
      await link.call('retire');
      await link.closed;
    } catch (error) {
      release();
      if (silence) throw new BilletError('unavailable', silence);
      if (isBilletError(error) && error.code === 'unavailable') throw error;
      throw new BilletError('failed', `cannot start the agent on ${target.name}: ${messageOf(error)}`);
    }
  }
}

/** A frozen agent or a silent network closes no connection, so silence has to. */
function keepAlive({ clock }: World, link: Link, greeting: Promise<unknown>, giveUp: () => void): void {
  /** Zero once the last call has been answered. */
  let waited = 0;
  const expect = (answer: Promise<unknown>): void => {
    waited = 1;
    answer.then(
      () => (waited = 0),
      () => link.close(),
    );
  };
  const tick = (): void => {
    if (!link.isOpen) return;
    if (waited === 0) expect(link.call('ping'));
    else if (waited++ === PINGS_MISSED) giveUp();
    tickLater();
  };
  // On the second, so that a controller with thousands of agents wakes for many of them at once.
  const tickLater = (): void => void clock.after(PING_EVERY - (clock.now() % 1000), tick);
  expect(greeting);
  tickLater();
}
