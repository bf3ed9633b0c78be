import type { Value } from '../value.ts';

/** A machine as its provider made it. */
export interface Instance {
  /** The provider's own id for the machine. */
  id: string;
  /** The address that the machine's units bind, and at which others reach them. */
  address: string;
  /** Other billet machines use the same network stack, so a wildcard listener may be anybody's. */
  sharesHost: boolean;
  /** The directory for the agent's own state. It is private to the agent's user. */
  agentDir: string;
  /** The directory that holds the units' directories. The units' users can reach it. */
  unitsDir: string;
  /**
   * The directory for a Node that billet sends, which the units' users can reach. Without it, the machine needs its own
   * Node.
   */
  runtimesDir?: string;
  /** The file that keeps other controllers off the machine's host. A host that was rebuilt has lost this file. */
  claim?: string;
  /** Whether the agent should start at boot, if the machine has systemd. */
  boots?: true;
  /** Whatever else the provider needs to find the machine again. */
  details?: Record<string, Value>;
}
