// The policies by which an application is rolled out, healed and scaled. Times are in milliseconds.

export interface Rollout {
  /** How many units may be not ready at once. */
  batch: number;
  drainTimeout: number;
  /** The applications whose units must all have changed first. */
  after: string[];
  /** How long a restarted or reloaded unit must stay ready. It is stored only if the blueprint gives it. */
  stableFor?: number;
  /** How many units change before the rollout waits for `resume`. */
  canary?: number;
  /** By default a failure is rolled back, unless a migration has run. */
  onFailure?: 'rollback' | 'pause';
}

export const DEFAULT_ROLLOUT: Rollout = { batch: 1, drainTimeout: 30_000, after: [] };
export const DEFAULT_STABLE_FOR_MS = 10_000;

interface Heal {
  after: number;
}

/** Autoscaling on the mean of `metric` over the ready units. */
export interface Scale {
  min: number;
  max: number;
  metric: string;
  above: number;
  below: number;
  cooldown: number;
}

export interface Policies {
  rollout?: Rollout;
  heal?: Heal;
  scale?: Scale;
}
