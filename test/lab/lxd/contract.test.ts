import { randomBytes } from 'node:crypto';
import { join } from 'node:path';
import { describe, onTestFinished } from 'vitest';
import { Connections } from '../../../src/providers/common/ssh/connections.ts';
import { openLxd } from '../../../src/providers/lxd/lxd.ts';
import { openSsh } from '../../../src/providers/ssh/ssh.ts';
import { providerContract } from '../../providers/contract.ts';
import { scratch } from '../../support/billet.ts';
import { IMAGE, sharedLxd } from './support.ts';

const lxd = sharedLxd();

describe('lxd', () => providerContract(async () => ({ open: () => openLxd(lxd.location) })));

describe('containers on an SSH host', () =>
  providerContract(async () => {
    const host = lxd.host.address;
    const location = { type: 'ssh', user: 'admin', hosts: [host], 'container-image': IMAGE };
    const connections = new Connections(join(scratch(), 'ssh'));
    const open = () => openSsh(location, { connections, credentials: () => ({}) });
    const token = randomBytes(16).toString('hex');
    const request = { token, store: token, deployment: 'parent', machine: '0', constraints: '', host };
    const { signal } = new AbortController();
    const { resource: parent } = await open().machines.create(request, signal);
    onTestFinished(() => open().machines.release({ ...request, resource: parent }, signal));
    // As the agent's installation leaves it, which always comes before a container.
    await lxd.host.run('mkdir -p "$1"; ln -s /usr/bin/node "$1/node"', parent.agentDir);
    return { open, places: [{ parent }, { parent }] };
  }));
