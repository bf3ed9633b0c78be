// The `lxd` location: each machine is an instance of the LXD on the controller's own machine.
import { spawn } from 'node:child_process';
import { accessSync, constants, existsSync } from 'node:fs';
import { connect } from 'node:net';
import type { Location } from '../../model/blueprint/blueprint.ts';
import { BilletError, errnoOf } from '../../model/errors.ts';
import { baseEnvironment } from '../../system/processes/environment.ts';
import { withContainers } from '../common/containers/containers.ts';
import { type Api, rejection, withApi } from '../common/lxd/api.ts';
import { type Devices, type InstanceDefaults, isRootDisk } from '../common/lxd/definition.ts';
import { parseImage } from '../common/lxd/image-name.ts';
import { createInstance, listInstances, removeInstance } from '../common/lxd/instances.ts';
import { lxcExec, SOCKETS } from '../common/lxd/lxc.ts';
import type { Machines, Provider } from '../provider.ts';

function invalid(why: string): BilletError {
  return new BilletError('invalid', `cannot use the lxd location: ${why}`);
}

function checkSocket(socket: string): void {
  try {
    accessSync(socket, constants.W_OK);
  } catch (error) {
    if (errnoOf(error) === 'EACCES') {
      throw invalid(`${socket} is closed to you; join the group lxd, log in again and run "billet controller stop"`);
    }
    throw invalid(`there is no ${socket}; start LXD (install it, then "lxd init --auto"), or name its "socket"`);
  }
}

export function openLxd(location: Location): Provider {
  const image = parseImage(location.image);
  const profiles = (location.profiles as string[] | undefined) ?? ['default'];
  const socket = String(location.socket ?? SOCKETS.find(existsSync) ?? SOCKETS.at(-1));
  const using = <T>(signal: AbortSignal, work: (api: Api) => Promise<T>): Promise<T> =>
    withApi(() => connect(socket), signal, work);
  const machines: Machines = {
    create: (request, signal) =>
      using(signal, (api) =>
        createInstance(api, request, { daemon: socket, image, defaults: () => defaultsFrom(api, profiles) }),
      ),
    release: (request, signal) => using(signal, (api) => removeInstance(api, request)),
    isDisposable: () => true,
    list: (store, _hosts, signal) =>
      using(signal, async (api) => ({ resources: await listInstances(api, store), unreachable: [] })),
    shell: ({ id }, argv, terminal) => lxcExec(socket, id, argv, terminal),
    exec({ id }, argv, signal) {
      const [program = '', ...args] = lxcExec(socket, id, argv);
      // SIGKILL, since lxc would pass a gentler signal on to the command, and wait for it.
      const child = spawn(program, args, { cwd: '/', env: baseEnvironment(), signal, killSignal: 'SIGKILL' });
      return child.on('error', (error) => child.stdout.destroy(error));
    },
  };
  return withContainers({ machines, check: () => checkSocket(socket) }, location.image);
}

/**
 * Copies the root disk and the interfaces from the profiles, since the instance's size and address are set on its own
 * devices.
 */
async function defaultsFrom(api: Api, profiles: string[]): Promise<InstanceDefaults> {
  const all: Devices = {};
  for (const name of profiles) {
    const profile = await api.find<{ devices: Devices }>(`/profiles/${encodeURIComponent(name)}`);
    if (!profile) throw rejection(`LXD has no profile "${name}"; "lxc profile list" shows those that it has`);
    Object.assign(all, profile.devices);
  }
  const devices = Object.entries(all).filter(([, device]) => isRootDisk(device) || device.type === 'nic');
  const kinds = new Set(devices.map(([, { type }]) => type));
  if (kinds.size < 2) {
    const missing = kinds.has('disk') ? 'network' : 'root disk';
    throw rejection(`LXD's profiles (${profiles.join(', ')}) give it no ${missing}; run "lxd init --auto", or add one`);
  }
  return { profiles, config: {}, devices: Object.fromEntries(devices) };
}
