// What a controller tells an agent about a unit, and what the agent reports back.

import type { Task } from './api/operation.ts';
import type { UnitState } from './api/status.ts';
import type { CharmSpec, Published } from './blueprint/charm.ts';
import type { Ports, Workload } from './blueprint/workload.ts';
import type { Value } from './value.ts';

export interface UnitIdentity {
  /** Random, so that a unit of the same name in an earlier deployment is never taken for this one. */
  id: string;
  name: string;
  dir: string;
}

/** A unit's definition, with its templates filled in. */
export interface UnitSpec {
  revision: number;
  address: string;
  sharesHost: boolean;
  ports: Ports;
  options: Record<string, Value>;
  /** A unit has either `workload` or `charm`, or neither for the built-in `ubuntu` charm, which does nothing. */
  workload?: Workload;
  charm?: CharmSpec;
  /** The `install` hook as written, if it has templates. What they are filled in with does not make it another hook. */
  installTemplate?: string;
  /** Differs between two specs if going from one to the other may restart the service. Empty with no service. */
  restartKey: string;
  /** Every form in which a secret appears in this spec. The agent masks these in output. */
  secrets: string[];
}

/** The part of an assignment that needs no converge run, and so is not in its digest. A report repeats these flags. */
export interface UnitFlags {
  /** While the deployment is paused, the agent repairs no drift. */
  paused: boolean;
  /** The unit's directory holds protected data, so a missing or emptied directory fails the unit. */
  protected?: boolean;
  /** The controller has recorded that the migration is starting, so the `migrate` hook may begin. */
  mayMigrate?: boolean;
  /**
   * The controller has recorded that the migration succeeded, so the hook never runs again, whatever the agent has
   * lost.
   */
  migrationDone?: boolean;
}

export function flagsOf(flags: UnitFlags | undefined): Required<UnitFlags> {
  return {
    paused: flags?.paused ?? false,
    protected: flags?.protected ?? false,
    mayMigrate: flags?.mayMigrate ?? false,
    migrationDone: flags?.migrationDone ?? false,
  };
}

/**
 * A key that is equal for an assignment and a report once the agent has that assignment. It includes what the digest
 * leaves out: the flags, and the restart key, which a newer billet may compute otherwise for the same spec.
 */
export function versionOf(told: Assignment | UnitReport): string {
  const restartKey = 'restartKey' in told ? told.restartKey : told.spec?.restartKey;
  return [told.digest, restartKey, ...Object.values(flagsOf(told))].join(' ');
}

/** What the controller wants of one unit. */
export interface Assignment extends UnitIdentity, UnitFlags {
  /** A hash of the assignment, without its flags. */
  digest: string;
  /** If this is absent, the agent keeps the spec that it has. */
  spec?: UnitSpec;
  stopped: boolean;
  /** A counter that the controller raises to restart the service. */
  restart: number;
  /** A counter that the controller raises to retry after a failure. */
  attempt: number;
  /** This unit is the one to run the `migrate` hook of its spec's revision. */
  migrate: boolean;
}

/** Something that the agent did on its own: a restart after a death, a drift repair or a scheduled action. */
export interface UnitEvent {
  sequence: number;
  kind: 'recover' | 'repair' | 'run';
  /** The revision that the unit had last been brought up at, which may be older than its assignment's. */
  revision?: number;
  task: Task;
}

/** A unit's state, as its agent sees it. */
export interface UnitReport extends UnitFlags {
  id: string;
  name: string;
  /** The digest of the latest assignment that the agent has received. */
  digest: string;
  stopped: boolean;
  restart: number;
  revision: number;
  restartKey: string;
  /** The last revision whose `migrate` hook the unit has completed. */
  migrated?: number;
  /** The revision whose `migrate` hook is running, or is waiting for `mayMigrate`. */
  migrating?: number;
  /** The `migrate` hook has failed, and the next `attempt` would run it again. */
  migrationFailed?: boolean;
  /** The unit's removal has begun, so its steps are those of the removal. */
  removing?: boolean;
  /** Whether the unit has ever been ready. */
  hasRun?: boolean;
  /** The agent is still working on the latest assignment. */
  busy: boolean;
  state: Extract<UnitState, 'installing' | 'waiting' | 'starting' | 'ready' | 'stopping' | 'stopped' | 'failed'>;
  message: string;
  output: string[];
  /** Whether the unit belongs in its consumers' endpoints. */
  serving: boolean;
  pid?: number;
  /** How often the service has died. */
  restarts: number;
  /** How often a converge run has started, restarted or reloaded the service. */
  starts?: number;
  /** The values of the exports that are commands. */
  exports: Record<string, string>;
  /** The parts of the `exports` values that are among the unit's secrets. */
  exportSecrets?: string[];
  /**
   * For a charm only: the ports that it has opened, its workload's version, and the data that its hooks have written.
   */
  ports?: Ports;
  version?: string;
  published?: Published;
  /** A subordinate unit's principal. A store restored from a backup older than the subordinate needs this. */
  principal?: string;
  /** The steps taken for the latest assignment. */
  steps: Task[];
}
