// What the agent keeps of a charm's unit. It is one file, so a hook and its writes count together or not at all.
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
  /** The other application's data. None while a hook for it has begun and not succeeded. */
  data?: Databag;
  /** `joining` until the joined hook has succeeded, and `joined` while a changed hook is owed. */
  units: Record<string, { stage: 'joining' | 'joined' | 'told'; data: Databag }>;
}

/** What hooks have told the charm. A part is unset before its hook begins, so one that is cut short is run again. */
export interface Seen {
  installed: boolean;
  /** Its files have changed since it was installed. */
  upgrade: boolean;
  /** The boot in which its start hook ran. None while it is stopped. */
  started?: string;
  /** A start or stop hook has begun and not succeeded, so the workload may be running or not. */
  halfway?: boolean;
  /** The last of the orders' restarts whose start hook has begun. */
  restart: number;
  /** The term in which it leads, or the leader's settings. */
  role?: string;
  options?: string;
  relations: Record<string, SeenRelation>;
  /** By id: the hooks that have run for it, each with its revision. */
  secrets: Record<string, string[]>;
  statusAt: number;
}

/** All that a hook changes only by succeeding. */
export interface Books {
  seen: Seen;
  holdings: UnitCharmData;
  /** While it leads, this copy is the true one, and the controller's follows it. */
  application?: { term: number; holdings: ApplicationCharmData };
  /** What `state-set` keeps. */
  stored: Databag;
  /** By range, such as `80/tcp`: the endpoints that it is open for. */
  ports: Record<string, string[]>;
}

/** These show at once, and stay if the hook fails. */
export interface Shown {
  status: CharmStatus;
  version?: string;
}

const FRESH: { books: Books; shown: Shown } = {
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

export class CharmState {
  shown: Shown;
  readonly #file: MirroredFile<typeof FRESH>;
  #books: Books;
  #written: string;

  constructor(stateDir: string, note: (message: string) => void) {
    this.#file = new MirroredFile(join(stateDir, 'charm.json'), 1, SHAPE, note);
    const stored = this.#file.read() ?? FRESH;
    this.#books = stored.books;
    this.shown = stored.shown;
    this.#written = JSON.stringify(stored);
  }

  get books(): Readonly<Books> {
    return this.#books;
  }

  /** A copy to change, and then to commit or drop. */
  draft(): Books {
    return JSON.parse(JSON.stringify(this.#books));
  }

  /** Nothing is published before it is on disk. */
  commit(books: Books): void {
    const state = { books, shown: this.shown };
    const text = JSON.stringify(state);
    if (text !== this.#written) this.#file.write(state);
    this.#written = text;
    this.#books = books;
  }

  change(edit: (books: Books) => void): void {
    const books = this.draft();
    edit(books);
    this.commit(books);
  }
}

export function sharedHoldings({ application }: Books, spec: CharmSpec): ApplicationCharmData {
  return application?.holdings ?? spec.application;
}
