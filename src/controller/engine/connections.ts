import type { Location } from '../../model/blueprint/blueprint.ts';
import { messageOf } from '../../model/errors.ts';
import type { Instance } from '../../model/machines/instance.ts';
import type { AgentCalls, ControllerCalls } from '../../protocol/messages.ts';
import type { Peer } from '../../protocol/peer.ts';
import type { Provider } from '../../providers/provider.ts';
import { Collection } from '../../store/state/collection.ts';
import { atomically } from '../../store/state/tracking.ts';
import { Mutex } from '../../system/mutex.ts';
import type { Agents } from '../views/state.ts';

export type Rpc = Peer<AgentCalls, ControllerCalls>;

/** A connection to one machine's agent. */
export class Connection {
  readonly rpc: Rpc;
  /** See `Agents.delivered`. It goes with the connection, since a machine that was away may have lost anything. */
  readonly delivered = new Collection<string>();
  /** Uploads go one at a time, so that units that share a file send it once. */
  readonly uploads = new Mutex();
  /** Held while the machine is being told its network peers. */
  readonly networking = new Mutex();

  constructor(rpc: Rpc) {
    this.rpc = rpc;
  }
}

/** A machine to connect to. Provisioning describes it, and agents/connect.ts does the rest. */
export interface AgentTarget {
  machine: string;
  /** For messages. */
  name: string;
  location: Location;
  provider: Provider;
  instance: Instance;
  /** Claims the machine's host again, or throws if another controller has it now. */
  reclaim(): Promise<void>;
  /** Runs before the connection is put to use. */
  beforeSync(connection: Connection): Promise<void>;
  /** Runs when the connection has ended because the machine stopped answering. */
  onSilence(why: string): Promise<void>;
}

export type ConnectAgent = (target: AgentTarget) => Promise<void>;

/** One deployment's connections to its agents. */
export class Connections implements Agents {
  readonly unrecorded = new Collection<{ machine: string; reason: string }>();
  /** Resolves once a connection to every agent on record has been made or has failed. */
  readonly allContacted: Promise<void>;
  readonly #connections = new Collection<Connection>();
  readonly #uncontacted = new Collection<true>();

  /** `uncontacted` are the machines that had an agent before this controller took the deployment. */
  constructor(uncontacted: string[]) {
    for (const machine of uncontacted) this.#uncontacted.set(machine, true);
    this.allContacted = new Promise((resolve) => {
      const check = (): void => {
        if (this.#uncontacted.size === 0) resolve();
      };
      this.#uncontacted.onSet(check);
      check();
    });
  }

  /** A machine has a connection only once its agent's whole state is on record. */
  get(machine: string): Connection | undefined {
    return this.#connections.get(machine);
  }

  isConnected(machine: string): boolean {
    return this.get(machine) !== undefined;
  }

  isUncontacted(machine: string): boolean {
    return this.#uncontacted.get(machine) !== undefined;
  }

  hasUncontacted(): boolean {
    return this.#uncontacted.size > 0;
  }

  delivered(machine: string, subject: string): string | undefined {
    return this.get(machine)?.delivered.get(subject);
  }

  /** With no connection, it notes that the last one has ended. */
  set(machine: string, connection: Connection | undefined): void {
    atomically(() => {
      this.#connections.set(machine, connection);
      this.markContacted(machine);
    });
  }

  /** Notes that the machine's records are current, or that it cannot be reached. */
  markContacted(machine: string): void {
    this.#uncontacted.set(machine, undefined);
  }

  /** Runs a commit of what is known of a machine, and notes whether the store took it. */
  async recording(machine: string, commit: Promise<unknown>, { isWhole }: { isWhole: boolean }): Promise<void> {
    try {
      await commit;
    } catch (error) {
      this.unrecorded.set(machine, { machine, reason: messageOf(error) });
      throw error;
    }
    // Only a machine's whole state makes up for the reports that were lost before.
    if (isWhole) this.unrecorded.set(machine, undefined);
  }

  onChange(listener: () => void): void {
    for (const collection of [this.#connections, this.#uncontacted, this.unrecorded]) collection.onSet(listener);
  }
}
