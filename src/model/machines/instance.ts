import type { Value } from '../value.ts';

/** A machine as its provider made it. */
export interface Instance {
  /** The provider's own name for it. */
  id: string;
  /** Where its units bind, and where others reach them. */
  address: string;
  /** Other billet machines use the same network stack, so a wildcard listener may be anybody's. */
  sharesHost: boolean;
  /** For the agent's own state. Private to the agent's user. */
  agentDir: string;
  /** For the units' folders, where their users can reach them. */
  unitsDir: string;
  /** For a Node that billet sends, where the units' users can reach it. Without it, the machine must have its own. */
  runtimesDir?: string;
  /** The file that keeps other controllers off its host. A host that was rebuilt has lost it. */
  claim?: string;
  /** Where systemd runs, the agent is to start at boot. */
  boots?: true;
  /** Whatever else the provider needs to find it again. */
  details?: Record<string, Value>;
}
