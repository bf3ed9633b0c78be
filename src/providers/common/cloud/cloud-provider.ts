// The provider of any cloud. It has the cloud launch a machine, waits for an SSH login, and then treats it as an SSH
// host.

import type { Location } from '../../../model/blueprint/blueprint.ts';
import { BilletError, isBilletError, messageOf } from '../../../model/errors.ts';
import type { Credentials } from '../../../model/machines/credentials.ts';
import type { Instance } from '../../../model/machines/instance.ts';
import { readDuration } from '../../../model/util/duration.ts';
import { poll } from '../../../system/retry.ts';
import type { ProviderContext } from '../../location-type.ts';
import {
  type Channel,
  type Creation,
  type InstanceStatus,
  type Inventory,
  type MachineRequest,
  type Machines,
  machineName,
  type Provider,
  type RequestIdentity,
} from '../../provider.ts';
import { withContainers } from '../containers/containers.ts';
import { commandLine, placeOn, SshHost, shellLine } from '../ssh/host.ts';
import { Unreachable } from '../ssh/openssh.ts';
import type { Cloud, CloudRequest, OpenCloud, Recorded } from './cloud.ts';
import { ANYWHERE } from './cloud.ts';
import { keyPair, userDataFor } from './keys.ts';
import type { Logins, LoginTarget } from './logins.ts';
import { MAX_LAG_MS, POLLING } from './waiting.ts';

/** The `details` of an instance. They are stored, so the names of the fields must stay. */
type Details = { door: LoginTarget; sudo: boolean; account: string };

const BOOT_TIMEOUT_MS = 600_000;

/**
 * Clears a range's host bits, as a cloud does when it lists the range. Otherwise its rule would look unwanted, and be
 * deleted.
 */
function withoutHostBits(range: string): string {
  const [address = '', bits] = range.split('/');
  const bytes = address.split('.').map((byte, index) => {
    const dropped = Math.min(Math.max(8 * (index + 1) - Number(bits), 0), 8);
    return (Number(byte) >> dropped) << dropped;
  });
  return `${bytes.join('.')}/${Number(bits)}`;
}

function withRecord<R extends RequestIdentity>(request: R): Recorded<R> {
  if (!request.record) throw new Error(`internal error: the request with the token ${request.token} is not on record`);
  return { ...request, record: request.record };
}

function sshFromOf(location: Location): string[] {
  const ranges = (location['ssh-from'] as string[] | undefined) ?? [ANYWHERE];
  return [...new Set(ranges.map(withoutHostBits))];
}

export function openCloud(location: Location, context: ProviderContext, open: OpenCloud): Provider {
  // The client is made at the first cloud call, since running a command needs no credentials. It is made only once,
  // so that the account that was checked is the account that is acted on.
  let opened: Cloud | undefined;
  const cloud = (): Cloud => (opened ??= open(location, context.credentials(), context.logins.sealer));
  const provider: Provider = {
    machines: new CloudMachines(location, context, cloud),
    cloud: {
      account: async (signal) => cloud().account(signal),
      releaseSharedResources: async (request, signal) => cloud().releaseSharedResources(withRecord(request), signal),
    },
    firewall: {
      exposePorts: async (request, ports, signal) => cloud().exposePorts(withRecord(request), ports, signal),
      allowSsh: async (request, signal) => cloud().allowSsh(withRecord(request), sshFromOf(location), signal),
    },
  };
  return withContainers(provider, location['container-image']);
}

class CloudMachines implements Machines {
  readonly #location: Location;
  readonly #credentials: () => Credentials;
  readonly #logins: Logins;
  readonly #cloud: () => Cloud;

  constructor(location: Location, { credentials, logins }: ProviderContext, cloud: () => Cloud) {
    this.#location = location;
    this.#credentials = credentials;
    this.#logins = logins;
    this.#cloud = cloud;
  }

  async instanceStatus(
    request: MachineRequest,
    { id }: Instance,
    signal: AbortSignal,
  ): Promise<InstanceStatus | undefined> {
    const observed = await this.#cloud().observe(withRecord(request), id, signal);
    if (observed.state === 'running') this.#logins.addresses.set(request.token, observed.sshAddress);
    if (observed.state === 'running' || observed.state === 'pending') return undefined;
    if (observed.state === 'absent' && Date.now() - Number(request.record?.checkpoint.launchedAt) < MAX_LAG_MS)
      return undefined;
    if (observed.state === 'stopped') return { terminated: false, reason: `${id} does not run: ${observed.reason}` };
    const why = observed.state === 'terminated' ? ` (${observed.reason})` : '';
    return { terminated: true, reason: `${id} has been deleted, and not by billet${why}` };
  }

  async create(given: MachineRequest, signal: AbortSignal): Promise<Creation<Instance>> {
    const request = withRecord(given);
    const { record } = request;
    try {
      const id = record.checkpoint.instance ?? (await this.#launch(request, signal));
      if (!id) return { outcome: 'token-expired', reason: 'the cloud did not answer the request for it' };
      if (!record.checkpoint.instance) await record.saveCheckpoint({ instance: id, launchedAt: Date.now() });
      return { outcome: 'created', resource: await this.#awaitLogin(request, id, signal) };
    } catch (error) {
      if (isBilletError(error) && error.code === 'failed') return { outcome: 'rejected', reason: error.message };
      throw error;
    }
  }

  async release(request: MachineRequest, signal: AbortSignal): Promise<void> {
    if (request.record) await this.#cloud().release(withRecord(request), signal);
  }

  isDisposable(): boolean {
    return true;
  }

  exec({ details }: Instance, argv: string[], signal: AbortSignal): Channel {
    const { door, sudo } = details as Details;
    return this.#run(door, commandLine(argv, sudo), signal);
  }

  shell({ details }: Instance, argv: string[], terminal: boolean): string[] {
    const { door, sudo } = details as Details;
    return shellLine(this.#logins.login(door), argv, sudo, terminal);
  }

  async list(store: string, hosts: Instance[], signal: AbortSignal): Promise<Inventory> {
    const cloud = this.#cloud();
    const account = await cloud.account(signal);
    const unreachable = hosts
      .filter(({ details }) => details?.account !== account)
      .map(({ id, details }) => ({
        place: id,
        reason: `it is in ${details?.account}, and the credentials are for ${account}`,
      }));
    return { ...(await cloud.list(store, signal)), unreachable };
  }

  #run(target: LoginTarget, line: string, signal: AbortSignal): Channel {
    return this.#logins.connections.run(this.#logins.login(target), line, this.#credentials().SSH_AUTH_SOCK, signal);
  }

  async #launch(request: CloudRequest, signal: AbortSignal): Promise<string | undefined> {
    const { sealer } = this.#logins;
    const { publicKey } = keyPair(sealer, 'login', request.record.sharedToken);
    const userData = userDataFor(keyPair(sealer, 'boot', request.token));
    return this.#cloud().launch({ ...request, publicKey, userData, sshFrom: sshFromOf(this.#location) }, signal);
  }

  /** Polls until the machine can be logged in to. It tries at least once, however long the controller was away. */
  async #awaitLogin(request: CloudRequest, id: string, signal: AbortSignal): Promise<Instance> {
    const cloud = this.#cloud();
    const { token, record } = request;
    const user = String(this.#location.user ?? cloud.user);
    let obstacle = '';
    const tryLogin = async (): Promise<Instance | undefined> => {
      const observed = await cloud.observe(request, id, signal);
      if ('reason' in observed) throw new BilletError('failed', `${id} did not start: ${observed.reason}`);
      if (observed.state !== 'running') {
        obstacle = observed.state === 'absent' ? 'the cloud does not list it' : 'the cloud is still starting it';
        return undefined;
      }
      const target = { name: id, address: observed.sshAddress, user, token, fleet: record.sharedToken };
      try {
        return await this.#enter(request, target, observed.address, signal);
      } catch (error) {
        signal.throwIfAborted();
        obstacle = `SSH to ${target.address}: ${error instanceof Unreachable ? error.why : messageOf(error)}`;
        return undefined;
      }
    };

    const limit = readDuration(String(this.#location['boot-timeout'])) ?? BOOT_TIMEOUT_MS;
    const timeoutMs = Math.max(Number(record.checkpoint.launchedAt) + limit - Date.now(), 0);
    const instance = await poll(tryLogin, { ...POLLING, timeoutMs, signal });
    if (instance) return instance;
    const advice = 'check the location\'s network, "user" and "ssh-from", or raise its "boot-timeout"';
    throw new BilletError('failed', `${id} was not up after ${limit / 1000}s (${obstacle}); ${advice}`);
  }

  async #enter(request: CloudRequest, target: LoginTarget, address: string, signal: AbortSignal): Promise<Instance> {
    await this.#logins.replaceBootKey(target, this.#credentials().SSH_AUTH_SOCK, signal);
    const { sudo, base } = await new SshHost((line) => this.#run(target, line, signal)).inspect();
    const details: Details = { door: target, sudo, account: request.record.account };
    return { id: target.name, address, sharesHost: false, ...placeOn(base, machineName(request)), details };
  }
}
