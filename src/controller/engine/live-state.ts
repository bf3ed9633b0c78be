import { messageOf } from '../../model/errors.ts';
import type { Write } from '../../store/records.ts';
import { Collection } from '../../store/state/collection.ts';
import { StateStore } from '../../store/state/state-store.ts';
import type { Store } from '../../store/store.ts';
import type { Env } from '../env.ts';
import type { DecisionEnv, MachineSummary, State, UnitSummary } from '../views/state.ts';
import { summarizeMachine, summarizeUnit, summarizeUnitInError } from '../views/summaries.ts';
import { Connections } from './connections.ts';

/** A deployment's `State`, kept current as commits and connections change it. */
export class LiveState extends StateStore implements State {
  readonly env: DecisionEnv;
  readonly agents: Connections;
  readonly machines = new Collection<MachineSummary>();
  readonly units = new Collection<UnitSummary>();

  constructor(env: DecisionEnv & Pick<Env, 'log'>, store: Pick<Store, 'commit'>, name: string, stored: Write[]) {
    super(store, name, stored);
    this.env = env;
    const withAgents = this.all('machines').filter(({ agent, terminated }) => agent && !terminated);
    this.agents = new Connections(withAgents.map(({ id }) => id));
    this.subscribe({ committed: (writes) => this.#forgetMachines(writes) });

    // A unit's spec can fail to render for reasons that its driver does not foresee, such as a wrong secrets key.
    const unitOrError = (id: string): UnitSummary | undefined => {
      try {
        return summarizeUnit(this, id);
      } catch (error) {
        env.log.error({ deployment: name, unit: id, err: error }, 'cannot compute the state of a unit');
        return summarizeUnitInError(this, id, messageOf(error));
      }
    };
    this.watchEach('units', unitOrError, (id, summary) => this.units.set(id, summary));
    this.watchEach(
      'machines',
      (id) => summarizeMachine(this, id),
      (id, summary) => this.machines.set(id, summary),
    );
  }

  /** Calls `listener` after each commit, and when a connection is made or lost. It must leave its reading for later. */
  onChange(listener: () => void): void {
    this.subscribe({ committed: listener });
    this.agents.onChange(listener);
  }

  /** Nothing more will be heard from a machine that has been deleted, so nothing must wait for it. */
  #forgetMachines(writes: Write[]): void {
    for (const { table, id, after } of writes) {
      if (table !== 'machines' || (after && !after.terminated)) continue;
      this.agents.markContacted(id);
      this.agents.unrecorded.set(id, undefined);
    }
  }
}
