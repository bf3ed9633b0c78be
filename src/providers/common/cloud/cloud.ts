// What each cloud's client implements. Once a machine has an address, cloud-provider.ts does the rest for every cloud.
import type { Location } from '../../../model/blueprint/blueprint.ts';
import type { Credentials } from '../../../model/machines/credentials.ts';
import type { CreateRecord, Inventory, MachineRequest, RequestIdentity } from '../../provider.ts';

export const SSH_PORT = 22;
export const ANYWHERE = '0.0.0.0/0';

export type Recorded<R extends RequestIdentity = RequestIdentity> = R & { record: CreateRecord };
export type CloudRequest = Recorded<MachineRequest>;

export interface Launch extends CloudRequest {
  /** The public half of the deployment's key pair, as a line of authorized_keys. */
  publicKey: string;
  /**
   * The user data for cloud-init, not yet in base64. It holds a private key, so a checkpoint may hold it only sealed.
   */
  userData: string;
  /** The ranges from which the firewall allows SSH. */
  sshFrom: string[];
}

export type InstanceState =
  | { state: 'pending' }
  /** Units bind to `address`, and the controller logs in at `sshAddress`. */
  | { state: 'running'; address: string; sshAddress: string }
  /** The instance exists and does not run: it is in error, or has been stopped. */
  | { state: 'stopped'; reason: string }
  /** The cloud says that the instance has been deleted. */
  | { state: 'terminated'; reason: string }
  /** The cloud knows no such id: the instance is too new, or long gone. */
  | { state: 'absent' };

/**
 * Every call has a time limit, and throws a BilletError whose code says what follows. `failed`: the cloud has rejected
 * the request, as for want of quota, and the machine is released. `unavailable`: the outcome is unknown or the fault is
 * transient, so the call is repeated. `invalid`: the credentials do not work. Within one call, a request that creates
 * something is sent again only if it surely had no effect, since the controller must learn of each unanswered request.
 */
export interface Cloud {
  /** The user that can log in to the default image. */
  readonly user: string;
  /** Names the account that the credentials are for, readably. Credentials with equal names see the same machines. */
  account(signal: AbortSignal): Promise<string>;
  /**
   * Creates the shared resources that are missing and those that the machine needs, and requests the machine. Returns
   * its id, or nothing if an earlier request with this token went unanswered and cannot safely be repeated. The
   * controller repeats the call until it returns.
   */
  launch(launch: Launch, signal: AbortSignal): Promise<string | undefined>;
  observe(request: CloudRequest, id: string, signal: AbortSignal): Promise<InstanceState>;
  /** Opens these TCP ports of the machine to everyone, and closes the others. */
  exposePorts(request: CloudRequest, ports: number[], signal: AbortSignal): Promise<void>;
  /** Allows SSH to the machines with the shared token from these ranges, and no others. A launch only adds ranges. */
  allowSsh(request: CloudRequest, sshFrom: string[], signal: AbortSignal): Promise<void>;
  /** Resolves once nothing carries the token, and no request that is still under way can start a machine. */
  release(request: CloudRequest, signal: AbortSignal): Promise<void>;
  /** Deletes the resources that carry the shared token. */
  releaseSharedResources(request: Recorded, signal: AbortSignal): Promise<void>;
  list(store: string, signal: AbortSignal): Promise<Omit<Inventory, 'unreachable'>>;
}

export interface Sealer {
  seal(text: string): string;
  open(sealed: string): string;
  /** A keyed hash. */
  digest(text: string): string;
}

/** Makes a cloud's client. It is called for each step, so a cache that spans steps must live outside the client. */
export type OpenCloud = (location: Location, credentials: Credentials, sealer: Sealer) => Cloud;

/** The name of the resources that a deployment's machines share. */
export function sharedName({ deployment, record }: Recorded): string {
  return `billet-${deployment}-${record.sharedToken.slice(0, 8)}`;
}
