// A connection to an agent. Like TCP it keeps order, so a fault can only delay what is sent, or end it.
import { Readable, Writable } from 'node:stream';
import { BilletError } from '../../src/model/errors.ts';
import type { Channel } from '../../src/providers/provider.ts';
import type { Server } from './cloud.ts';
import type { Process } from './process.ts';
import type { Simulation } from './simulation.ts';

const CONNECT_TIMEOUT = 3000;

const inlet = (): Readable => new Readable({ read() {} });

export function connect(simulation: Simulation, process: Process, server: Server, signal: AbortSignal): Channel {
  const { scheduler, random, cloud } = simulation;
  const [stdout, stderr, input] = [inlet(), inlet(), inlet()];

  /** Gives the function that sends a piece, or with null the end. */
  const towards = (receiver: Readable, actor?: Process) => {
    let last = 0;
    let isOpen = true;
    return (bytes: Buffer | null): void => {
      if (!isOpen) return;
      const isReset = bytes !== null && simulation.strikes('reset');
      const delay = simulation.strikes('stall') ? random.between(100, 4000) : random.between(0, 5);
      isOpen = bytes !== null && !isReset;
      const piece = isOpen ? bytes : null;
      last = Math.max(last, cloud.reachableAt(server) + delay);
      scheduler.after(last - scheduler.now, () => receiver.destroyed || receiver.push(piece), actor);
    };
  };
  const outlet = (send: (bytes: Buffer | null) => void): Writable =>
    new Writable({
      write: (bytes, _, done) => done(send(bytes)),
      final: (done) => done(send(null)),
    });

  const toAgent = towards(input);
  const close = (): void => {
    process.onDeath.delete(close);
    toAgent(null);
  };
  process.onDeath.add(close);
  stdout.on('close', () => {
    stderr.destroy();
    close();
  });
  signal.addEventListener('abort', () => stdout.destroy());
  if (cloud.isReachable(server)) {
    server.agent.serve(input, outlet(towards(stdout, process)));
    server.onEnd.push(() => input.destroy());
  } else {
    const error = new BilletError('unavailable', `cannot reach ${server.id}`);
    scheduler.after(server.ended ? 50 : CONNECT_TIMEOUT, () => stdout.destroy(error), process);
  }
  return { stdin: outlet((bytes) => process.dead || toAgent(bytes)), stdout, stderr };
}
