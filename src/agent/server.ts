// Answers the controller.
import { readdirSync, rmSync } from 'node:fs';
import { createServer, type Server, type Socket } from 'node:net';
import { basename, join } from 'node:path';
import { BilletError } from '../model/errors.ts';
import { mapValues } from '../model/value.ts';
import type { AgentCalls, Authority, ControllerCalls } from '../protocol/messages.ts';
import { type Handlers, Peer } from '../protocol/peer.ts';
import { portsInUse } from '../supervise/processes/listeners.ts';
import { MirroredFile } from '../system/files/mirrored-file.ts';
import { BlobCache } from './blob-cache.ts';
import { untilQuiet } from './drain.ts';
import { steadyFacts } from './facts.ts';
import { runJob } from './job.ts';
import { Units } from './units.ts';

type Link = Peer<ControllerCalls, AgentCalls>;

/** The program is named by its build. */
const PROGRAM = /^agent-(\w+)\.cjs$/;

export async function createAgentServer(folder: string, program: string): Promise<Server> {
  const build = PROGRAM.exec(basename(program))?.[1] ?? '';
  for (const name of readdirSync(folder))
    if (PROGRAM.test(name) && name !== basename(program)) rmSync(join(folder, name));

  const authority = new MirroredFile<Authority>(
    join(folder, 'authority.json'),
    1,
    { store: 'string', epoch: 'number' },
    console.error,
  );
  const blobs = new BlobCache(join(folder, 'blobs'));
  const jobs = new Map<string, AbortController>();
  /** The one connection that has been accepted, and whether it has asked for news. */
  let current: { link: Link; listening: boolean } | undefined;
  const units = new Units(join(folder, 'units'), blobs, async (news) => {
    // A connection that fails is followed by a survey, so nothing is lost.
    if (current?.listening) await current.link.call('statusUpdate', { units: news }).catch(() => {});
  });

  await units.load();

  const serve = (socket: Socket): void => {
    const calls: Omit<Handlers<AgentCalls>, 'hello'> = {
      retire: () => void setImmediate(() => socket.end(() => process.exit(0))),
      ping: () => {},
      sync() {
        current = { link, listening: true };
        return { facts: steadyFacts(), units: units.all().map((unit) => unit.news()) };
      },
      ensureUnit: (orders) => units.ensure(orders),
      removeUnit: (identity) => units.remove(identity),
      awaitQuiet: ({ unit, timeout }) => untilQuiet(units.get(unit), timeout),
      portsInUse,
      missingBlobs: ({ hashes }) => blobs.missing(hashes),
      putBlob: (piece) => blobs.put(piece),
      readLog: ({ unit, ...from }) => units.get(unit).site.log.read(from),
      readMetrics: () => Object.fromEntries(units.all().map((unit) => [unit.site.identity.name, unit.metrics])),
      inspectUnit: ({ unit }) => units.get(unit).inspect(),
      runJob({ id, unit, job }) {
        const cancelled = new AbortController();
        jobs.set(id, cancelled);
        // A job goes on without its controller: half a backup is worse than an unreported one.
        const onOutput = (text: string, stream: 'stdout' | 'stderr'): Promise<void> =>
          link.call('output', { job: id, stream, text }).catch(() => {});
        return runJob(units.get(unit), job, { signal: cancelled.signal, onOutput }).finally(() => jobs.delete(id));
      },
      cancelJob: ({ id }) => jobs.get(id)?.abort(new BilletError('failed', 'cancelled')),
    };
    const guarded = mapValues(calls as Record<string, (params: never) => unknown>, (call) => (params: never) => {
      if (current?.link !== link) throw new BilletError('conflict', 'this connection has not been accepted');
      return call(params);
    }) as typeof calls;

    const link: Link = new Peer<ControllerCalls, AgentCalls>(socket, socket, {
      ...guarded,
      hello(caller) {
        admit(authority, caller);
        if (current?.link !== link) current?.link.close();
        current = { link, listening: false };
        return { build, pid: process.pid };
      },
    });
  };
  return createServer(serve);
}

/** The first store to call owns the agent, so a second laptop, a stale controller or an old backup does no harm. */
function admit(file: MirroredFile<Authority>, { store, epoch }: Authority): void {
  const known = file.read();
  if (known && known.store !== store)
    throw new BilletError('conflict', "its agent belongs to another controller's store");
  if (known && known.epoch > epoch) {
    throw new BilletError(
      'conflict',
      `its agent obeys a later controller (epoch ${known.epoch}, and this is ${epoch})`,
    );
  }
  if (known?.epoch !== epoch) file.write({ store, epoch });
}
