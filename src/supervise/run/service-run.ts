import type { HookName } from '../../model/blueprint/workload.ts';
import { BilletError } from '../../model/errors.ts';
import { same, type Value } from '../../model/value.ts';
import type { ProcessIdentity } from '../../system/processes/processes.ts';
import { identityOf } from '../../system/processes/processes.ts';
import { type CommandContext, runStep } from '../commands.ts';
import type { UnitLog } from '../log/log.ts';
import { bookmarkFor } from '../log/search.ts';
import { describePortConflict, findListeners, tryConnect } from '../processes/listeners.ts';
import { isWrapper } from '../processes/process-info.ts';
import type { ProcessEntry } from '../processes/process-table.ts';
import type { ProcessTree } from '../processes/process-tree.ts';
import { Wakeup } from '../waiting.ts';
import type { Launch } from './launch.ts';
import { type Exit, spawnLauncher } from './launcher.ts';
import { removeStalePidfile } from './pidfile.ts';

const OUTPUT_LINES = 20;
const CONNECT_TIMEOUT_MS = 1000;

/** The service's main process. */
export interface MainProcess extends ProcessIdentity {
  name: string;
  session: number;
  /** True if a locator found this process. False if it merely represents whatever the start command left running. */
  located: boolean;
  /** False for a wrapper, such as a shell. */
  works: boolean;
}

/** The stored record of a run, from which the next agent can carry on. */
export interface RunRecord {
  launch: Launch;
  /** `ready` once post-start has run. `stopping` is a planned end; `failed` is any other. */
  phase: 'starting' | 'ready' | 'stopping' | 'failed';
  launcher: ProcessIdentity;
  /** When the start command began, by the wall clock. */
  launchedAt: number;
  /** Where this run's output begins in the unit's log. */
  output: Value;
  /** Where a `log` probe begins to read. */
  bookmark: Value;
  members: ProcessIdentity[];
  main?: MainProcess;
  /** The sockets on which the service was last seen to listen. */
  sockets: string[];
  /** The main process showed no sign of descent from the start command, so a successor may show none either. */
  untraceable: boolean;
}

/** What all the runs of one service share. */
export interface RunTools {
  log: UnitLog;
  /** The processes of the start and reload commands. */
  tree: ProcessTree;
  /** The processes of hooks and probes. They are ended with the service, but never taken for its main process. */
  helperTree: ProcessTree;
  save(record: RunRecord): void;
}

function contextOf(launch: Launch, log: UnitLog, tree: ProcessTree, main?: MainProcess): CommandContext {
  const env = main ? { ...launch.env, BILLET_PID: String(main.pid) } : launch.env;
  return { dir: launch.dir, env, user: launch.user, log, track: (command) => tree.track(command) };
}

async function checkPortsAreFree({ address, ports }: Launch): Promise<void> {
  for (const { port } of ports) {
    if (await tryConnect(address, port, CONNECT_TIMEOUT_MS)) continue;
    const listeners = await findListeners(address, port);
    if (listeners.length > 0) throw new BilletError('conflict', describePortConflict(listeners));
  }
}

/** One life of a service, from its start command to the end of its last process. */
export class ServiceRun {
  readonly record: RunRecord;
  readonly tools: RunTools;
  /** An earlier agent started this run, so this agent cannot learn the start command's exit status. */
  readonly adopted: boolean;
  /** Wakes the loop that watches this run when something has changed. */
  readonly wakeup = new Wakeup();
  /** How the start command ended, and when by `performance.now()`. */
  exit: (Exit & { at: number }) | undefined;

  /** When this agent first and last saw the main process running, by `performance.now()`. */
  mainSeen: { from: number; to: number } | undefined;
  /** The last result of each probe. `why` is the reason for a failure. */
  readonly probeResults: Partial<Record<'ready' | 'alive', { at: number; why?: string }>> = {};

  private constructor(record: RunRecord, tools: RunTools, adopted: boolean) {
    this.record = record;
    this.tools = tools;
    this.adopted = adopted;
    for (const member of record.members) tools.tree.claim(member);
  }

  static adopt(record: RunRecord, tools: RunTools): ServiceRun {
    return new ServiceRun(record, tools, true);
  }

  /** Runs the pre-start hook and spawns the start command. */
  static async begin(launch: Launch, tools: RunTools, signal: AbortSignal): Promise<ServiceRun> {
    const { log, tree, helperTree } = tools;
    const preStart = launch.hooks['pre-start'];
    if (preStart) {
      // An agent that died may have left the same hook running.
      await helperTree.end(launch.service.stopTimeout);
      await runStep('the pre-start hook', preStart, contextOf(launch, log, helperTree), signal);
    }
    await checkPortsAreFree(launch);
    removeStalePidfile(launch);
    signal.throwIfAborted();

    const start = { output: log.end(), bookmark: bookmarkFor(launch.service.ready.probe, launch.dir, log) };
    const { process, exit, release } = await spawnLauncher(launch, contextOf(launch, log, tree));
    const launcher = identityOf(process);
    const known = { launcher, members: [launcher], sockets: [], untraceable: false };
    const run = new ServiceRun({ launch, phase: 'starting', launchedAt: Date.now(), ...start, ...known }, tools, false);
    run.save();
    release();
    void exit.then((how) => {
      run.exit = { ...how, at: performance.now() };
      run.wakeup.wake();
    });
    return run;
  }

  get launch(): Launch {
    return this.record.launch;
  }

  save(changes: Partial<RunRecord> = {}): void {
    this.tools.save(Object.assign(this.record, changes, { members: this.tools.tree.known() }));
  }

  /**
   * Applies settings that need no restart. If the locator has changed, the main process counts as not located until the
   * new locator finds one.
   */
  updateLaunch(launch: Launch): void {
    const { main } = this.record;
    const relocate = !same(launch.service.locator, this.launch.service.locator);
    this.save({ launch, main: main && relocate ? { ...main, located: false } : main });
  }

  setMain(process: ProcessEntry, located: boolean): void {
    const { name, session } = process;
    this.mainSeen = undefined;
    this.sawMain();
    this.save({ main: { ...identityOf(process), name, session, located, works: !isWrapper(process) } });
  }

  sawMain(): void {
    const now = performance.now();
    this.mainSeen = { from: this.mainSeen?.from ?? now, to: now };
  }

  context(tree = this.tools.helperTree): CommandContext {
    return contextOf(this.launch, this.tools.log, tree, this.record.main);
  }

  /** The last lines that this run printed. */
  output(): string[] {
    return this.tools.log.tail(OUTPUT_LINES, this.record.output);
  }

  async hook(name: HookName, signal?: AbortSignal): Promise<void> {
    const hook = this.launch.hooks[name];
    if (hook) await runStep(`the ${name} hook`, hook, this.context(), signal);
  }
}
