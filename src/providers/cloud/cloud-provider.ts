// Has a cloud make a machine, waits until it can be logged in to, and from then on treats it as an SSH host.
import type { Location } from '../../model/blueprint/blueprint.ts';
import { BilletError, isBilletError, messageOf } from '../../model/errors.ts';
import type { Credentials } from '../../model/machines/credentials.ts';
import type { Instance } from '../../model/machines/instance.ts';
import { readDuration } from '../../model/util/duration.ts';
import {
  type Channel,
  type CloudCalls,
  type Creation,
  type Inventory,
  type MachineRequest,
  machineName,
  type Provider,
} from '../provider.ts';
import { commandLine, Host, placeOn, shellLine } from '../ssh/host.ts';
import { Unreachable } from '../ssh/openssh.ts';
import type { Cloud, CloudRequest, OpenCloud } from './cloud.ts';
import { ANYWHERE } from './cloud.ts';
import { keyPair, userDataFor } from './keys.ts';
import type { Door, Logins } from './logins.ts';
import { backOff, LONGEST_LAG } from './waiting.ts';

type Details = { door: Door; sudo: boolean; account: string };

const BOOT_TIMEOUT = 600_000;

/** As a cloud lists it. Taken for another range, its rule would be deleted as no longer wanted. */
function withoutHostBits(range: string): string {
  const [address = '', bits] = range.split('/');
  const bytes = address.split('.').map((byte, index) => {
    const dropped = Math.min(Math.max(8 * (index + 1) - Number(bits), 0), 8);
    return (Number(byte) >> dropped) << dropped;
  });
  return `${bytes.join('.')}/${Number(bits)}`;
}

function withAttempt(request: MachineRequest): CloudRequest {
  if (!request.attempt) throw new Error(`internal error: machine ${request.machine} has no attempt on record`);
  return { ...request, attempt: request.attempt };
}

export class CloudProvider implements Provider {
  readonly #location: Location;
  readonly #credentials: () => Credentials;
  readonly #logins: Logins;
  readonly #load: () => Promise<OpenCloud>;
  #opened?: Promise<Cloud>;

  readonly cloud: CloudCalls = {
    account: async (signal) => (await this.#open()).account(signal),
    expose: async (request, ports, signal) => (await this.#open()).expose(withAttempt(request), ports, signal),
    admit: async (request, signal) => (await this.#open()).admit(withAttempt(request), this.#sshFrom(), signal),
    releaseFleet: async (request, signal) => (await this.#open()).releaseFleet(withAttempt(request), signal),
    fate: async (request, { id }, signal) => {
      const sighting = await (await this.#open()).observe(withAttempt(request), id, signal);
      if (sighting.state === 'running') this.#logins.addresses.set(request.token, sighting.sshAddress);
      if (sighting.state === 'running' || sighting.state === 'pending') return undefined;
      if (sighting.state === 'absent' && Date.now() - Number(request.attempt?.notes.launchedAt) < LONGEST_LAG)
        return undefined;
      if (sighting.state === 'down') return { gone: false, reason: `${id} does not run: ${sighting.reason}` };
      const why = sighting.state === 'ended' ? ` (${sighting.reason})` : '';
      return { gone: true, reason: `${id} has been deleted, and not by billet${why}` };
    },
  };

  constructor(location: Location, credentials: () => Credentials, logins: Logins, load: () => Promise<OpenCloud>) {
    this.#location = location;
    this.#credentials = credentials;
    this.#logins = logins;
    this.#load = load;
  }

  async create(given: MachineRequest, signal: AbortSignal): Promise<Creation> {
    const request = withAttempt(given);
    const { attempt } = request;
    try {
      const id = attempt.notes.instance ?? (await this.#launch(request, signal));
      if (!id) return { outcome: 'spent', reason: 'the cloud did not answer the request for it' };
      if (!attempt.notes.instance) await attempt.keep({ instance: id, launchedAt: Date.now() });
      return { outcome: 'made', instance: await this.#awaitLogin(request, id, signal) };
    } catch (error) {
      if (isBilletError(error) && error.code === 'failed') return { outcome: 'refused', reason: error.message };
      throw error;
    }
  }

  async release(request: MachineRequest, signal: AbortSignal): Promise<void> {
    if (request.attempt) await (await this.#open()).release(withAttempt(request), signal);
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
    const cloud = await this.#open();
    const account = await cloud.account(signal);
    const unseen = hosts.flatMap(({ id, details }) =>
      details?.account === account
        ? []
        : [{ place: id, reason: `it is in ${details?.account}, and the credentials are for ${account}` }],
    );
    return { ...(await cloud.list(store, signal)), unseen };
  }

  /** Once, so that the account that was checked is the one that is acted on. */
  #open(): Promise<Cloud> {
    this.#opened ??= this.#load().then((open) => open(this.#location, this.#credentials(), this.#logins.sealer));
    return this.#opened;
  }

  #run(door: Door, line: string, signal: AbortSignal): Channel {
    return this.#logins.connections.run(this.#logins.login(door), line, this.#credentials().SSH_AUTH_SOCK, signal);
  }

  async #launch(request: CloudRequest, signal: AbortSignal): Promise<string | undefined> {
    const { sealer } = this.#logins;
    const { publicKey } = keyPair(sealer, 'login', request.attempt.fleet);
    const userData = userDataFor(keyPair(sealer, 'boot', request.token));
    return (await this.#open()).launch({ ...request, publicKey, userData, sshFrom: this.#sshFrom() }, signal);
  }

  #sshFrom(): string[] {
    const ranges = (this.#location['ssh-from'] as string[] | undefined) ?? [ANYWHERE];
    return [...new Set(ranges.map(withoutHostBits))];
  }

  /** It looks at least once, however long the controller was away. */
  async #awaitLogin(request: CloudRequest, id: string, signal: AbortSignal): Promise<Instance> {
    const cloud = await this.#open();
    const patience = readDuration(String(this.#location['boot-timeout'])) ?? BOOT_TIMEOUT;
    const deadline = Number(request.attempt.notes.launchedAt) + patience;
    for (let round = 0; ; round++) {
      const sighting = await cloud.observe(request, id, signal);
      if ('reason' in sighting) throw new BilletError('failed', `${id} did not start: ${sighting.reason}`);
      let obstacle = sighting.state === 'absent' ? 'the cloud does not list it' : 'the cloud is still starting it';
      if (sighting.state === 'running') {
        const user = String(this.#location.user ?? cloud.user);
        const door = {
          name: id,
          address: sighting.sshAddress,
          user,
          token: request.token,
          fleet: request.attempt.fleet,
        };
        try {
          return await this.#enter(request, door, sighting.address, signal);
        } catch (error) {
          signal.throwIfAborted();
          obstacle = `SSH to ${door.address}: ${error instanceof Unreachable ? error.why : messageOf(error)}`;
        }
      }
      if (Date.now() > deadline) {
        const advice = 'check the location\'s network, "user" and "ssh-from", or raise its "boot-timeout"';
        throw new BilletError('failed', `${id} was not up after ${patience / 1000}s (${obstacle}); ${advice}`);
      }
      await backOff(round, signal);
    }
  }

  async #enter(request: CloudRequest, door: Door, address: string, signal: AbortSignal): Promise<Instance> {
    await this.#logins.replaceBootKey(door, this.#credentials().SSH_AUTH_SOCK, signal);
    const { sudo, base } = await new Host((line) => this.#run(door, line, signal)).look();
    const details: Details = { door, sudo, account: request.attempt.account };
    return { id: door.name, address, sharesHost: false, ...placeOn(base, machineName(request)), details };
  }
}
