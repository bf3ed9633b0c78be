// What one cloud's code supplies. Everything from an address onwards is the same for all.
import type { Location } from '../../../model/blueprint/blueprint.ts';
import type { Credentials } from '../../../model/machines/credentials.ts';
import type { CreateRecord, Inventory, MachineRequest, RequestIdentity } from '../../provider.ts';

export const SSH_PORT = 22;
export const ANYWHERE = '0.0.0.0/0';

export type Recorded<R extends RequestIdentity = RequestIdentity> = R & { record: CreateRecord };
export type CloudRequest = Recorded<MachineRequest>;

export interface Launch extends CloudRequest {
  /** For the fleet's key pair, as a line of authorized_keys. */
  publicKey: string;
  /** For cloud-init, not yet in base64. It holds a private key, so it goes into the notes only sealed. */
  userData: string;
  /** The ranges from which the firewall lets SSH in. */
  sshFrom: string[];
}

export type Sighting =
  | { state: 'pending' }
  /** Units bind to `address`, and the controller logs in at `sshAddress`. */
  | { state: 'running'; address: string; sshAddress: string }
  /** It exists and does not run: it is in error, or has been stopped. */
  | { state: 'down'; reason: string }
  /** The cloud says that it has been deleted. */
  | { state: 'ended'; reason: string }
  /** The cloud knows no such id: it is too new, or long gone. */
  | { state: 'absent' };

/**
 * Every call has a time limit, and throws a BilletError whose code says what follows. `failed`: the cloud has refused,
 * as for want of quota, and the machine is given back. `unavailable`: the outcome is unknown or the fault may pass, so
 * the call is repeated. `invalid`: the credentials will not do. A request that makes something is sent again within
 * one call only if it surely had no effect, since the controller must learn of each one that went unanswered.
 */
export interface Cloud {
  /** Who can log in to the default image. */
  readonly user: string;
  /** Whose machines the credentials see, in words for people. Two that are equal see the same machines. */
  account(signal: AbortSignal): Promise<string>;
  /**
   * Makes what the fleet lacks and what the machine needs, and asks for the machine. Gives its id, or nothing if an
   * earlier request with this token went unanswered and cannot safely be repeated. It is repeated until it answers.
   */
  launch(launch: Launch, signal: AbortSignal): Promise<string | undefined>;
  observe(request: CloudRequest, id: string, signal: AbortSignal): Promise<Sighting>;
  /** Lets anybody reach these TCP ports on the machine, and no others. */
  expose(request: CloudRequest, ports: number[], signal: AbortSignal): Promise<void>;
  /** Lets SSH in to the fleet's machines from these ranges, and no others. A launch only adds to them. */
  admit(request: CloudRequest, sshFrom: string[], signal: AbortSignal): Promise<void>;
  /** Resolves once nothing carries the token, and no request that is still under way can start a machine. */
  release(request: CloudRequest, signal: AbortSignal): Promise<void>;
  /** Deletes what carries the fleet's token and was made for all its machines. */
  releaseSharedResources(request: Recorded, signal: AbortSignal): Promise<void>;
  list(store: string, signal: AbortSignal): Promise<Omit<Inventory, 'unreachable'>>;
}

export interface Sealer {
  seal(text: string): string;
  open(sealed: string): string;
  /** A keyed hash. */
  digest(text: string): string;
}

/** Called for each step, so what is worth keeping between steps must be kept elsewhere. */
export type OpenCloud = (location: Location, credentials: Credentials, sealer: Sealer) => Cloud;

/** The name of what a fleet's machines share. */
export function fleetName({ deployment, record }: Recorded): string {
  return `billet-${deployment}-${record.sharedToken.slice(0, 8)}`;
}
