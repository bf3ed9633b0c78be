import { spawn } from 'node:child_process';
import { chmodSync, existsSync, mkdirSync, readlinkSync, renameSync, statSync } from 'node:fs';
import { readdir, rm } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { addAbortSignal, type Duplex } from 'node:stream';
import { BilletError, messageOf } from '../../model/errors.ts';
import type { Instance } from '../../model/machines/instance.ts';
import { endLockHolder } from '../../system/files/lock.ts';
import { mountPoints } from '../../system/files/mounts.ts';
import { reachDaemon } from '../../system/processes/daemon.ts';
import { baseEnvironment } from '../../system/processes/environment.ts';
import { run } from '../../system/processes/run.ts';
import { isRoot } from '../../system/processes/users.ts';
import type { ProviderContext } from '../location-type.ts';
import {
  type Channel,
  type Creation,
  type Inventory,
  type MachineRequest,
  type Machines,
  machineName,
  type Provider,
} from '../provider.ts';
import { claimAddress, releaseAddress } from './addresses.ts';

type LocalSettings = Pick<ProviderContext, 'home' | 'selfContained'>;

const SYSTEM_UNITS = '/var/lib/billet';

export function openLocal(settings: LocalSettings): Provider {
  return { machines: new LocalMachines(settings) };
}

/** Each machine, and each container, is a directory on this host with its own agent and loopback address. */
class LocalMachines implements Machines {
  readonly #settings: LocalSettings;

  constructor(settings: LocalSettings) {
    this.#settings = settings;
  }

  async create(request: MachineRequest): Promise<Creation<Instance>> {
    const { home, selfContained } = this.#settings;
    const { id, directory } = this.#place(request);
    const agentDir = join(directory, 'agent');
    const unitsDir = isRoot() && !selfContained ? join(SYSTEM_UNITS, id) : join(directory, 'units');
    try {
      mkdirSync(unitsDir, { recursive: true });
      mkdirSync(directory, { recursive: true });
      mkdirSync(agentDir, { recursive: true, mode: 0o700 });
      // An application's user must be able to traverse the home. Private files are in closed directories of their own.
      if (isRoot() && selfContained) chmodSync(home, statSync(home).mode | 0o011);
      const address = claimAddress(directory, request.token);
      return { outcome: 'created', resource: { id, address, sharesHost: true, agentDir, unitsDir } };
    } catch (error) {
      return { outcome: 'rejected', reason: `cannot make its directory: ${messageOf(error)}` };
    }
  }

  async release(request: MachineRequest, signal: AbortSignal): Promise<void> {
    const { id, directory } = this.#place(request);
    await haltUnits(join(directory, 'agent'), signal);
    refuseMounts(id);
    // Once the directory is renamed, an agent that is only now starting does not find it, and exits.
    const leaving = `${directory}.leaving`;
    if (existsSync(directory)) {
      await rm(leaving, { recursive: true, force: true });
      renameSync(directory, leaving);
    }
    await endLockHolder(join(leaving, 'agent'), signal);
    releaseAddress(leaving);
    if (isRoot()) await rm(join(SYSTEM_UNITS, id), { recursive: true, force: true });
    await rm(leaving, { recursive: true, force: true });
  }

  exec(_instance: Instance, [program = '', ...args]: string[], signal: AbortSignal): Channel {
    const child = spawn(program, args, { cwd: '/', env: baseEnvironment(), signal });
    return child.on('error', (error) => child.stdout.destroy(error));
  }

  async reachAgent({ agentDir }: Instance, program: string, signal: AbortSignal): Promise<Duplex> {
    const command = (): string[] => {
      // No agent may start once a release has begun to stop the machine's units.
      signal.throwIfAborted();
      // The link leads to a Node that runs, even if an upgrade has removed the controller's own.
      return [readlinkSync(join(agentDir, 'node')), program, 'serve', agentDir];
    };
    return addAbortSignal(signal, await reachDaemon(agentDir, command));
  }

  shell(_instance: Instance, argv: string[]): string[] {
    return argv;
  }

  async list(): Promise<Inventory> {
    const directory = join(this.#settings.home, 'machines');
    const ids = existsSync(directory) ? await readdir(directory) : [];
    const resources: Inventory['resources'] = [];
    for (const id of ids) {
      const token = /-([0-9a-f]{8})$/.exec(id)?.[1];
      if (token) resources.push({ token, id });
    }
    return { resources, unreachable: [] };
  }

  #place(request: MachineRequest): { id: string; directory: string } {
    const instance = request.resource;
    // After a restore into another home, the machine is still where it was made.
    if (instance) return { id: instance.id, directory: dirname(instance.agentDir) };
    const id = machineName(request);
    return { id, directory: join(this.#settings.home, 'machines', id) };
  }
}

/** Stops the units that the agent still has, as it may after a forced destroy. */
async function haltUnits(agentDir: string, signal: AbortSignal): Promise<void> {
  const namesIn = (directory: string): Promise<string[]> => readdir(directory).catch(() => []);
  const program = (await namesIn(agentDir)).find((name) => /^agent-\w+\.cjs$/.test(name));
  if (!program || (await namesIn(join(agentDir, 'units'))).length === 0) return;
  const halt = [process.execPath, join(agentDir, program), 'halt', agentDir];
  const { code, output } = await run(halt, { env: baseEnvironment(), signal });
  if (code !== 0) throw new BilletError('failed', `cannot stop its services: ${output.at(-1)}`);
}

/** Throws if a file system is mounted in the machine's directory, since its files are not billet's to delete. */
function refuseMounts(id: string): void {
  const mounted = mountPoints().find((point) => point.includes(`/${id}/`));
  if (mounted)
    throw new BilletError('conflict', `cannot release it: a file system is mounted at ${mounted}; unmount it`);
}
