import type { HookName } from '../../model/blueprint/workload.ts';
import { BilletError } from '../../model/errors.ts';
import { same, type Value } from '../../model/value.ts';
import type { ProcessIdentity } from '../../system/processes/processes.ts';
import { identityOf } from '../../system/processes/processes.ts';
import { type CommandContext, runStep } from '../commands.ts';
import type { UnitLog } from '../log/log.ts';
import { bookmarkFor } from '../log/search.ts';
import { describeStranger, findListeners, tryConnect } from '../processes/listeners.ts';
import { isWrapper } from '../processes/process-info.ts';
import type { Sighting } from '../processes/process-table.ts';
import type { Family } from '../processes/process-tree.ts';
import { Bell } from '../waiting.ts';
import type { Launch } from './launch.ts';
import { type Exit, spawnLauncher } from './launcher.ts';
import { removeStalePidfile } from './pidfile.ts';

const OUTPUT_LINES = 20;
const CONNECT_TIMEOUT = 1000;

/** The process that is the service. */
export interface Main extends ProcessIdentity {
  name: string;
  session: number;
  /** False when it only speaks for whatever the start command left running. */
  located: boolean;
  /** False for a shell and the like. */
  works: boolean;
}

/** What the next agent needs in order to carry on with a run. */
export interface RunRecord {
  launch: Launch;
  /** `ready` once post-start has run. `stopping` is a planned end; `failed` is any other. */
  phase: 'starting' | 'ready' | 'stopping' | 'failed';
  launcher: ProcessIdentity;
  /** By the wall clock. */
  launchedAt: number;
  /** Where its output begins in the unit's log. */
  output: Value;
  /** Where a `log` probe begins to read. */
  bookmark: Value;
  members: ProcessIdentity[];
  main?: Main;
  /** The sockets that it was last seen to listen on. */
  sockets: string[];
  /** It showed no sign of descent from the start command, so a successor may show none either. */
  untraceable: boolean;
}

/** What all the runs of one service share. */
export interface RunTools {
  log: UnitLog;
  /** What the start and reload commands give rise to. */
  family: Family;
  /** What hooks and probes do: ended with the service, but never taken for it. */
  helpers: Family;
  save(record: RunRecord): void;
}

function contextOf(launch: Launch, log: UnitLog, family: Family, main?: Main): CommandContext {
  const env = main ? { ...launch.env, BILLET_PID: String(main.pid) } : launch.env;
  return { dir: launch.dir, env, user: launch.user, log, enlist: (command) => family.enlist(command) };
}

async function refuseStrangers({ address, ports }: Launch): Promise<void> {
  for (const { port } of ports) {
    if (await tryConnect(address, port, CONNECT_TIMEOUT)) continue;
    const listeners = await findListeners(address, port);
    if (listeners.length > 0) throw new BilletError('conflict', describeStranger(listeners));
  }
}

/** One life of a service, from its start command to the end of its last process. */
export class Run {
  readonly record: RunRecord;
  readonly tools: RunTools;
  /** An earlier agent started it, so this one will not hear how the start command ends. */
  readonly adopted: boolean;
  /** Rings when something has happened that is worth a look. */
  readonly bell = new Bell();
  /** How the start command ended, and when by `performance.now()`. */
  exit: (Exit & { at: number }) | undefined;

  /** When the main process became that, and when it was last seen to run. Unknown until this agent has seen it. */
  tenure: { from: number; to: number } | undefined;
  /** The last answer of each probe. `why` is the reason for a no. */
  readonly verdicts: Partial<Record<'ready' | 'alive', { at: number; why?: string }>> = {};

  private constructor(record: RunRecord, tools: RunTools, adopted: boolean) {
    this.record = record;
    this.tools = tools;
    this.adopted = adopted;
    for (const member of record.members) tools.family.claim(member);
  }

  static adopt(record: RunRecord, tools: RunTools): Run {
    return new Run(record, tools, true);
  }

  /** Runs pre-start and sets the start command going. */
  static async begin(launch: Launch, tools: RunTools, signal: AbortSignal): Promise<Run> {
    const { log, family, helpers } = tools;
    const preStart = launch.hooks['pre-start'];
    if (preStart) {
      // An agent that died may have left the same hook running.
      await helpers.end(launch.service.stopTimeout);
      await runStep('the pre-start hook', preStart, contextOf(launch, log, helpers), signal);
    }
    await refuseStrangers(launch);
    removeStalePidfile(launch);
    signal.throwIfAborted();

    const start = { output: log.end(), bookmark: bookmarkFor(launch.service.ready.probe, launch.dir, log) };
    const { process, exit, release } = await spawnLauncher(launch, contextOf(launch, log, family));
    const launcher = identityOf(process);
    const known = { launcher, members: [launcher], sockets: [], untraceable: false };
    const run = new Run({ launch, phase: 'starting', launchedAt: Date.now(), ...start, ...known }, tools, false);
    run.save();
    release();
    void exit.then((how) => {
      run.exit = { ...how, at: performance.now() };
      run.bell.ring();
    });
    return run;
  }

  get launch(): Launch {
    return this.record.launch;
  }

  save(changes: Partial<RunRecord> = {}): void {
    this.tools.save(Object.assign(this.record, changes, { members: this.tools.family.known() }));
  }

  /** Takes on settings that need no restart. Under a new locator, the old choice is a stopgap until that finds one. */
  retune(launch: Launch): void {
    const { main } = this.record;
    const relocate = !same(launch.service.locator, this.launch.service.locator);
    this.save({ launch, main: main && relocate ? { ...main, located: false } : main });
  }

  setMain(process: Sighting, located: boolean): void {
    const { name, session } = process;
    this.tenure = undefined;
    this.sawMain();
    this.save({ main: { ...identityOf(process), name, session, located, works: !isWrapper(process) } });
  }

  sawMain(): void {
    const now = performance.now();
    this.tenure = { from: this.tenure?.from ?? now, to: now };
  }

  context(family = this.tools.helpers): CommandContext {
    return contextOf(this.launch, this.tools.log, family, this.record.main);
  }

  /** The last lines that it printed. */
  output(): string[] {
    return this.tools.log.tail(OUTPUT_LINES, this.record.output);
  }

  async hook(name: HookName, signal?: AbortSignal): Promise<void> {
    const hook = this.launch.hooks[name];
    if (hook) await runStep(`the ${name} hook`, hook, this.context(), signal);
  }
}
