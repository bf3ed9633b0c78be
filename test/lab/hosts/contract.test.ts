import { join } from 'node:path';
import { describe } from 'vitest';
import { Connections } from '../../../src/providers/common/ssh/connections.ts';
import { openSsh } from '../../../src/providers/ssh/ssh.ts';
import { providerContract } from '../../providers/contract.ts';
import { scratch } from '../../support/billet.ts';
import { makeNoisy, newHosts } from './support.ts';

describe('ssh, through sudo and a noisy login', () =>
  providerContract(async () => {
    const { hosts } = await newHosts({}, {});
    await Promise.all(hosts.map(makeNoisy));
    const location = { type: 'ssh', user: 'admin', hosts: hosts.map(({ address }) => address) };
    const connections = new Connections(join(scratch(), 'ssh'));
    return {
      open: () => openSsh(location, { connections, credentials: () => ({}) }),
      places: location.hosts.map((host) => ({ host })),
    };
  }));
