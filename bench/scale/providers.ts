// Takes the place of providers/providers.ts: a cloud that answers at once, whose machines are the benchmark's agents.
import { connect } from 'node:net';
import { join } from 'node:path';
import { Readable } from 'node:stream';
import type { OpenProvider } from '../../src/providers/provider.ts';

export function providers(_types: unknown, { home }: { home: string }): OpenProvider {
  const machines = {
    async create({ machine, record }) {
      const id = `i-${machine}`;
      // As a real cloud's provider does: its request goes on record, and then the answer.
      await record.saveCheckpoint({ sent: true });
      await record.saveCheckpoint({ instance: id });
      const address = `machine-${machine}.invalid`;
      return {
        outcome: 'created',
        resource: { id, address, sharesHost: false, agentDir: '/agent', unitsDir: '/units' },
      };
    },
    release: async () => {},
    exec({ id }, _argv, signal) {
      const socket = connect(join(home, 'agents'));
      socket.write(id);
      signal.addEventListener('abort', () => socket.destroy());
      return { stdin: socket, stdout: socket, stderr: Readable.from([]) };
    },
  };
  return async () => ({ machines, cloud: { account: async () => 'bench' } });
}
