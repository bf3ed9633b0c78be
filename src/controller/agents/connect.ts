// Connects to a machine's agent, and records its whole state before the connection is put to use.
import { versionOf } from '../../model/unit.ts';
import type { AgentCalls, ControllerCalls } from '../../protocol/messages.ts';
import type { Handlers } from '../../protocol/peer.ts';
import { UNITS_ON } from '../../store/state/indexes.ts';
import { type AgentTarget, Connection } from '../engine/connections.ts';
import type { Context } from '../engine/context.ts';
import { forgetReport } from '../transitions/unit.ts';
import { dial } from './dial.ts';
import type { Jobs } from './jobs.ts';
import { recordReports } from './reports.ts';

export async function connectAgent(context: Context, jobs: Jobs, target: AgentTarget): Promise<void> {
  const { state, env, signal } = context;
  const { machine } = target;

  // An update can follow the answer to `sync` so closely that it would otherwise be recorded first.
  let onSynced = (): void => {};
  const synced = new Promise<void>((resolve) => {
    onSynced = resolve;
  });
  const handlers: Handlers<ControllerCalls> = {
    async statusUpdate({ units }) {
      await synced;
      const commit = state.update((tx) => recordReports(tx, env, machine, units));
      // An agent sends each change once. If one cannot be recorded, a new connection fetches everything again.
      await state.agents.recording(machine, commit, { isWhole: false }).catch(() => rpc.close());
    },
    output: (piece) => jobs.deliver(piece),
  };

  const { rpc, pid, silence } = await dial(context, target, handlers);
  const connection = new Connection(rpc);
  try {
    await target.beforeSync(connection);
    const recorded = recordSync(context, machine, pid, await rpc.call('sync'), connection);
    onSynced();
    await recorded;
  } catch (error) {
    rpc.close();
    throw error;
  }

  state.agents.set(machine, connection);
  void rpc.closed.then(async () => {
    const why = silence();
    // The machine is shown as lost at once, since the next attempt may take as long again to fail.
    if (why && !signal.aborted) await target.onSilence(why).catch(() => {});
    state.agents.set(machine, undefined);
  });
}

function recordSync(
  { state, env }: Context,
  machine: string,
  pid: number,
  { facts, units }: ReturnType<AgentCalls['sync']>,
  { delivered }: Connection,
): Promise<void> {
  for (const { report } of units) delivered.set(report.id, versionOf(report));
  const commit = state.update((tx) => {
    tx.patch('machines', machine, { agent: { pid, facts }, lastError: undefined });
    for (const { id, uid } of state.where(UNITS_ON, machine)) {
      if (delivered.get(uid) === undefined) forgetReport(tx, id);
    }
    recordReports(tx, env, machine, units);
  });
  return state.agents.recording(machine, commit, { isWhole: true });
}
