// Takes the place of providers/providers.ts: a cloud that answers at once, whose machines are the benchmark's agents.
import { connect } from 'node:net';
import { join } from 'node:path';
import { Readable } from 'node:stream';
import type { OpenProvider } from '../../src/providers/provider.ts';

export function providers({ home }: { home: string }): OpenProvider {
  const provider = {
    cloud: { account: async () => 'bench', fate: async () => {}, expose: async () => {}, releaseFleet: async () => {} },
    async create({ machine, attempt }) {
      const id = `i-${machine}`;
      // As a real cloud's provider does: its request goes on record, and then the answer.
      await attempt.keep({ sent: true });
      await attempt.keep({ instance: id });
      const address = `machine-${machine}.invalid`;
      return { outcome: 'made', instance: { id, address, sharesHost: false, agentDir: '/agent', unitsDir: '/units' } };
    },
    release: async () => {},
    exec({ id }, _argv, signal) {
      const socket = connect(join(home, 'agents'));
      socket.write(id);
      signal.addEventListener('abort', () => socket.destroy());
      return { stdin: socket, stdout: socket, stderr: Readable.from([]) };
    },
  };
  return () => provider;
}
