// Sends each unit's assignment to its agent, and has the agent remove a unit that is no longer wanted.
import { hashesIn } from '../../model/blueprint/source.ts';
import { messageOf } from '../../model/errors.ts';
import { versionOf } from '../../model/unit.ts';
import type { UnitRecord } from '../../store/records.ts';
import type { Connection, Rpc } from '../engine/connections.ts';
import type { Context } from '../engine/context.ts';
import type { Reconciler } from '../engine/reconciler.ts';
import { warnOperations } from '../transitions/operation.ts';
import { confirmPorts } from '../transitions/ports.ts';
import { deleteUnit, setUnitAttributes } from '../transitions/unit.ts';
import { covers } from '../views/operations.ts';
import { machineOf } from '../views/records.ts';
import type { State } from '../views/state.ts';
import { desiredOf, predecessorOf } from '../views/unit/assignment.ts';
import { interruptionHold } from '../views/unit/holds.ts';
import { lifecycleOf } from '../views/unit/lifecycle.ts';
import { identityOf } from '../views/unit/spec.ts';

export type UnitAction = { kind: 'remove' | 'check-ports' | 'clear-error' } | { kind: 'send'; version: string };

export function nextUnitAction(state: State, name: string): UnitAction | undefined {
  const unit = state.get('units', name);
  if (!unit) return undefined;
  const isConnected = state.agents.isConnected(unit.machine);
  const lifecycle = lifecycleOf(unit);
  if (lifecycle === 'draining-to-remove') return undefined;
  if (lifecycle === 'removing') {
    // A machine that never had an agent has nothing of the unit. Any other is asked, whatever it has reported.
    if (!machineOf(state, unit).agent) return { kind: 'remove' };
    return isConnected && !interruptionHold(state, unit) ? { kind: 'remove' } : undefined;
  }
  if (!isConnected) return undefined;
  if (unit.portsTentative) return { kind: 'check-ports' };
  const { assignment } = desiredOf(state, name);
  if (!assignment || predecessorOf(state, unit)) return undefined;
  const version = versionOf(assignment);
  if (state.agents.delivered(unit.machine, unit.uid) !== version) return { kind: 'send', version };
  return unit.lastError ? { kind: 'clear-error' } : undefined;
}

export function unitReconciler(context: Context): Reconciler<UnitAction> {
  const { state, env } = context;

  const act = async ({ kind }: UnitAction, unit: UnitRecord, connection: Connection | undefined): Promise<void> => {
    if (kind === 'remove') await remove(context, unit, connection);
    else if (kind === 'clear-error')
      await state.update((tx) => setUnitAttributes(tx, unit.id, { lastError: undefined }));
    else if (connection && kind === 'send') await send(context, unit, connection);
    else if (connection) {
      const inUse = await connection.rpc.call('portsInUse');
      await state.update((tx) => confirmPorts(tx, env, unit.id, inUse));
    }
  };

  return {
    name: 'unit',
    records: 'units',
    next: nextUnitAction,
    async run(action, name) {
      const unit = state.get('units', name);
      if (!unit) return;
      const connection = state.agents.get(unit.machine);
      try {
        await act(action, unit, connection);
      } catch (error) {
        // A broken connection is the machine's failure, and not the unit's.
        if (connection && !connection.rpc.isOpen) return;
        // A forced release ends what is left of the unit, or abandons the machine with a warning.
        if (action.kind === 'remove' && state.get('machines', unit.machine)?.force)
          return state.update((tx) => deleteUnit(tx, name));
        await state.update((tx) => setUnitAttributes(tx, name, { lastError: messageOf(error) }));
        throw error;
      }
    },
  };
}

async function send(context: Context, unit: UnitRecord, { rpc, uploads, delivered }: Connection): Promise<void> {
  const { assignment } = desiredOf(context.state, unit.id);
  if (!assignment) return;
  const hashes = hashesIn(assignment.spec);
  if (hashes.length > 0) await uploads.run(() => uploadMissing(context, rpc, hashes));
  await rpc.call('ensureUnit', assignment);
  delivered.set(unit.uid, versionOf(assignment));
}

async function uploadMissing({ env }: Context, rpc: Rpc, hashes: string[]): Promise<void> {
  for (const sha256 of await rpc.call('missingBlobs', { hashes })) {
    let offset = 0;
    for await (const bytes of env.store.blobs.read(sha256)) {
      await rpc.call('putBlob', { sha256, offset, base64: bytes.toString('base64') });
      offset += bytes.length;
    }
    await rpc.call('putBlob', { sha256, offset, base64: '' });
  }
}

async function remove({ state }: Context, unit: UnitRecord, connection: Connection | undefined): Promise<void> {
  const { instance } = machineOf(state, unit);
  let warnings: string[] = [];
  if (connection && instance) {
    ({ warnings } = await connection.rpc.call('removeUnit', identityOf(unit, instance)));
    connection.delivered.set(unit.uid, undefined);
  }
  await state.update((tx) => {
    deleteUnit(tx, unit.id);
    const named = warnings.map((warning) => `${unit.id}: ${warning}`);
    warnOperations(tx, (operation) => covers(operation, unit.id), named);
  });
}
