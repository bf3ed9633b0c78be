// The stored state of a charm's unit. It is one file, so a hook's completion and its writes are committed together.
import { join } from 'node:path';
import type {
  ApplicationCharmData,
  CharmSpec,
  CharmStatus,
  Databag,
  UnitCharmData,
} from '../../../model/blueprint/charm.ts';
import type { Shape } from '../../../system/files/json-shape.ts';
import { MirroredFile } from '../../../system/files/mirrored-file.ts';

export interface SeenRelation {
  endpoint: string;
  application: string;
  isPeer: boolean;
  created: boolean;
  /** The other application's data. Unset while a hook for that data has begun and not succeeded. */
  data?: Databag;
  /** A unit is `joining` until its joined hook succeeds, `joined` while a changed hook is due, and then `told`. */
  units: Record<string, { stage: 'joining' | 'joined' | 'told'; data: Databag }>;
}

/** What hooks have told the charm. A field is unset before its hook begins, so a hook that is cut short runs again. */
export interface Seen {
  installed: boolean;
  /** The charm's files have changed since it was installed, so `upgrade-charm` is due. */
  upgrade: boolean;
  /** The id of the boot in which the start hook ran. Unset while the unit is stopped. */
  started?: string;
  /** A start or stop hook has begun and not succeeded, so the workload may be running or not. */
  halfway?: boolean;
  /** The assignment's `restart` counter when the start hook last began. */
  restart: number;
  /** The term in which the unit leads, or else the leader's settings. */
  role?: string;
  options?: string;
  relations: Record<string, SeenRelation>;
  /** By secret id: the hooks that have run for that secret, each with its revision. */
  secrets: Record<string, string[]>;
  /** When `start` or `update-status` last ran. */
  statusAt: number;
}

/** All the state that a hook changes only by succeeding. */
export interface CharmState {
  seen: Seen;
  /** The unit's relation data and secrets. */
  holdings: UnitCharmData;
  /**
   * The application's data, while this unit leads. This copy is then authoritative, and the controller's follows it.
   */
  application?: { term: number; holdings: ApplicationCharmData };
  /** What `state-set` keeps. */
  stored: Databag;
  /** By port range, such as `80/tcp`: the endpoints for which that range is open. */
  ports: Record<string, string[]>;
}

/** What a hook sets for `billet status`. It takes effect at once, and stays if the hook fails. */
export interface Shown {
  status: CharmStatus;
  version?: string;
}

/** The content of charm.json, where the state is under the key `books`. */
interface StoredCharm {
  books: CharmState;
  shown: Shown;
}

const INITIAL: StoredCharm = {
  books: {
    seen: { installed: false, upgrade: false, restart: 0, relations: {}, secrets: {}, statusAt: 0 },
    holdings: { relations: {}, secrets: {}, tracked: {} },
    stored: {},
    ports: {},
  },
  shown: { status: { status: 'unknown', message: '' } },
};

const SHAPE: Shape = {
  books: {
    seen: { installed: 'boolean', restart: 'number', relations: {}, secrets: {} },
    holdings: { relations: {}, secrets: {}, tracked: {} },
    stored: {},
    ports: {},
  },
  shown: { status: { status: 'string' } },
};

export class CharmStore {
  shown: Shown;
  readonly #file: MirroredFile<StoredCharm>;
  #state: CharmState;
  #written: string;

  constructor(stateDir: string, note: (message: string) => void) {
    this.#file = new MirroredFile(join(stateDir, 'charm.json'), 1, SHAPE, note);
    const stored = this.#file.read() ?? INITIAL;
    this.#state = stored.books;
    this.shown = stored.shown;
    this.#written = JSON.stringify(stored);
  }

  get state(): Readonly<CharmState> {
    return this.#state;
  }

  /** A copy to change, and then to commit or drop. */
  draft(): CharmState {
    return JSON.parse(JSON.stringify(this.#state));
  }

  /** Stores a new state. It becomes visible, and so reaches the controller, only once it is on disk. */
  commit(state: CharmState): void {
    const stored = { books: state, shown: this.shown };
    const text = JSON.stringify(stored);
    if (text !== this.#written) this.#file.write(stored);
    this.#written = text;
    this.#state = state;
  }

  change(edit: (state: CharmState) => void): void {
    const state = this.draft();
    edit(state);
    this.commit(state);
  }
}

/** The application's data: the unit's own copy while it leads, and otherwise the controller's. */
export function applicationData({ application }: CharmState, spec: CharmSpec): ApplicationCharmData {
  return application?.holdings ?? spec.application;
}
