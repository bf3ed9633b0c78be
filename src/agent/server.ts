// The agent's RPC server, which answers the controller's calls.
import { readdirSync, rmSync } from 'node:fs';
import { createServer, type Server, type Socket } from 'node:net';
import { basename, join } from 'node:path';
import { BilletError } from '../model/errors.ts';
import { mapValues } from '../model/value.ts';
import type { AgentCalls, Authority, ControllerCalls, UnitUpdate } from '../protocol/messages.ts';
import { type Handlers, Peer } from '../protocol/peer.ts';
import { portsInUse } from '../supervise/processes/listeners.ts';
import { MirroredFile } from '../system/files/mirrored-file.ts';
import { BlobCache } from './blob-cache.ts';
import { untilDrained } from './drain.ts';
import { stableFacts } from './facts.ts';
import { runJob } from './job.ts';
import type { UnitKind } from './unit.ts';
import { Units } from './units.ts';

type ControllerPeer = Peer<ControllerCalls, AgentCalls>;

/** The file name of the agent's program, which holds the id of its build. */
const PROGRAM = /^agent-(\w+)\.cjs$/;

export async function createAgentServer(directory: string, program: string, kinds: UnitKind[]): Promise<Server> {
  const build = PROGRAM.exec(basename(program))?.[1] ?? '';
  for (const name of readdirSync(directory))
    if (PROGRAM.test(name) && name !== basename(program)) rmSync(join(directory, name));

  const authority = new MirroredFile<Authority>(
    join(directory, 'authority.json'),
    1,
    { store: 'string', epoch: 'number' },
    console.error,
  );
  const blobs = new BlobCache(join(directory, 'blobs'));
  const jobs = new Map<string, AbortController>();
  /** The one accepted connection, and whether its controller has called `sync` and so gets status updates. */
  let current: { peer: ControllerPeer; listening: boolean } | undefined;
  const publish = async (updates: UnitUpdate[]): Promise<void> => {
    // A lost update does no harm, because the controller calls `sync` when it reconnects.
    if (current?.listening) await current.peer.call('statusUpdate', { units: updates }).catch(() => {});
  };
  const units = new Units({ agentDir: directory, kinds, blobs, publish });
  await units.load();

  const serve = (socket: Socket): void => {
    const calls: Omit<Handlers<AgentCalls>, 'hello'> = {
      retire: () => void setImmediate(() => socket.end(() => process.exit(0))),
      ping: () => {},
      sync() {
        current = { peer, listening: true };
        return { facts: stableFacts(), units: units.all().map((unit) => unit.statusUpdate()) };
      },
      ensureUnit: (assignment) => units.ensure(assignment),
      removeUnit: (identity) => units.remove(identity),
      awaitQuiet: ({ unit, timeout }) => untilDrained(units.get(unit), timeout),
      portsInUse,
      missingBlobs: ({ hashes }) => blobs.missing(hashes),
      putBlob: (piece) => blobs.put(piece),
      readLog: ({ unit, ...from }) => units.get(unit).workspace.log.read(from),
      readMetrics: () => Object.fromEntries(units.all().map((unit) => [unit.workspace.identity.name, unit.metrics])),
      inspectUnit: ({ unit }) => units.get(unit).inspect(),
      runJob({ id, unit, job }) {
        const cancelled = new AbortController();
        jobs.set(id, cancelled);
        // A job continues if the controller disconnects, because half a backup is worse than an unreported one.
        const onOutput = (text: string, stream: 'stdout' | 'stderr'): Promise<void> =>
          peer.call('output', { job: id, stream, text }).catch(() => {});
        return runJob(units.get(unit), job, { signal: cancelled.signal, onOutput }).finally(() => jobs.delete(id));
      },
      cancelJob: ({ id }) => jobs.get(id)?.abort(new BilletError('failed', 'cancelled')),
    };
    const guarded = mapValues(calls as Record<string, (params: never) => unknown>, (call) => (params: never) => {
      if (current?.peer !== peer) throw new BilletError('conflict', 'this connection has not been accepted');
      return call(params);
    }) as typeof calls;

    const peer: ControllerPeer = new Peer<ControllerCalls, AgentCalls>(socket, socket, {
      ...guarded,
      hello(caller) {
        admit(authority, caller);
        if (current?.peer !== peer) current?.peer.close();
        current = { peer, listening: false };
        return { build, pid: process.pid };
      },
    });
  };
  return createServer(serve);
}

/**
 * Accepts or refuses a caller. The first store to call owns the agent, and a lower epoch is refused, so a second
 * laptop, a stale controller or an old backup can do no harm.
 */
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
