// When the service's process ends, another may have taken its place: a new master, or what a watchdog respawned.
import { lookUp, type Sighting } from './census.ts';
import { describeExit, type Exit, signalOf } from './launcher.ts';
import { locate, spokesman } from './locators.ts';
import { SETTLING_TIME } from './readiness.ts';
import type { Main, Run } from './run.ts';
import { describeProcess, isForkedCopy, isWrapper, parentOf } from './traits.ts';
import { pollInterval } from './waiting.ts';

/** How long survivors have to show a successor. With a round's delay, a death is still told within a second. */
const GRACE = 400;
/** The same, while a newly started process may be on its way to becoming one. */
const LONG_GRACE = 10_000;
const POLITE_SIGNALS = ['SIGTERM', 'SIGINT', 'SIGQUIT', 'SIGHUP'];

export interface Vacancy {
  main: Main;
  /** When it became the service, and when it was last seen to run, by `performance.now()`. Unknown after an adoption. */
  tenure?: { from: number; to: number };
  /** The service is not serving, though it may yet be without a restart. */
  onDelay(): void;
}

/** The start command's end, if it came with the service's own and so tells how that ended. */
function sharedExit(run: Run, { tenure }: Vacancy): Exit | undefined {
  return tenure && run.exit && run.exit.at >= tenure.to ? run.exit : undefined;
}

function isCrash(exit: Exit | undefined): boolean {
  const signal = exit && signalOf(exit);
  return signal !== undefined && !POLITE_SIGNALS.includes(signal);
}

/** Workers keep their master's socket open after its death. They are survivors, not heirs. */
function withoutWorkers(candidates: Sighting[], run: Run, vacancy: Vacancy): Sighting[] {
  if (sharedExit(run, vacancy)?.code === 0) return candidates;
  const isOrphan = (each: Sighting): boolean => {
    const parent = lookUp(parentOf(each));
    return !parent || !run.tools.family.has(parent);
  };
  const copies = candidates.filter(
    (each) => each.session === vacancy.main.session && isForkedCopy(each) && isOrphan(each),
  );
  const servedBeside = copies.some(({ seenAt }) => seenAt + SETTLING_TIME <= (vacancy.tenure?.to ?? Infinity));
  return servedBeside ? candidates.filter((each) => !copies.includes(each)) : candidates;
}

/** Records the successor, or gives the cause of death. */
export async function findSuccessor(run: Run, vacancy: Vacancy, signal: AbortSignal): Promise<string | undefined> {
  const { main, tenure } = vacancy;
  const { untraceable } = run.record;
  const start = performance.now();
  // What happened while no agent watched cannot be told from the work of a stranger.
  const mayClaim = run.launch.service.locator.kind === 'pidfile' || (untraceable && tenure !== undefined);
  const isNewcomer = (member: Sighting): boolean =>
    tenure !== undefined && member.seenAt > Math.max(tenure.from, tenure.to - 1000) && !isWrapper(member);

  for (;;) {
    const waited = performance.now() - start;
    const exit = sharedExit(run, vacancy);
    if (isCrash(exit)) break;
    const survivors = run.tools.family.living();
    if (survivors.length === 0 && exit && exit.code !== 0) break;

    const finding = await locate(run, { mayClaim, signal });
    let heirs = finding.kind === 'found' ? finding.candidates : [];
    if (run.launch.service.locator.kind !== 'pidfile') {
      heirs = withoutWorkers(heirs, run, vacancy);
    }
    const heir = heirs[0] ?? (main.located ? undefined : spokesman(survivors));
    // A wrapper that is about to pass on its command's end is no heir.
    if (heir && (heirs.length > 0 || waited >= SETTLING_TIME) && !isCrash(sharedExit(run, vacancy))) {
      run.setMain(heir, heirs.length > 0);
      return undefined;
    }
    const expected = withoutWorkers(survivors, run, vacancy).some(isNewcomer);
    const patience = expected ? LONG_GRACE : survivors.length > 0 || untraceable ? GRACE : 0;
    // The agent hears of its own child's end a moment after the process is gone.
    const exitIsDue = !run.adopted && !run.exit && waited < GRACE;
    if (waited >= patience && !exitIsDue) break;
    if (waited >= GRACE) vacancy.onDelay();
    await run.bell.wait(pollInterval(waited), signal);
  }
  const exit = sharedExit(run, vacancy);
  return `${describeProcess(main)} ${exit ? describeExit(exit) : tenure ? 'ended' : 'ended while no agent ran'}`;
}
