// Keeps a unit's agent told of what is wanted, and has it remove a unit that no longer is.

import { hashesIn } from '../../model/blueprint/source.ts';
import { messageOf } from '../../model/errors.ts';
import { type Assignment, versionOf } from '../../model/unit.ts';
import type { UnitRecord } from '../../store/records.ts';
import type { Connection, Deployment } from '../deployment.ts';
import { covers } from '../transitions/operation.ts';
import { confirmPorts } from '../transitions/ports.ts';
import { identityOf, machineOf, predecessorOf } from '../views/records.ts';
import type { Link } from './dial.ts';
import { drain, isDraining } from './drain.ts';

export async function reconcileUnit(deployment: Deployment, name: string): Promise<number | undefined> {
  const { ledger, connections } = deployment;
  const unit = ledger.get('units', name);
  if (!unit) return undefined;
  const connection = connections.get(unit.machine);
  try {
    const again = isDraining(unit) ? await drain(deployment, unit) : undefined;
    if (unit.removing && isDraining(unit)) return again;
    if (unit.removing) await remove(deployment, unit, connection);
    else if (connection) await order(deployment, name, connection);
    return again;
  } catch (error) {
    // A broken connection is the machine's trouble, and the next one wakes this unit.
    if (connection && !connection.link.isOpen) return undefined;
    // The machine's release ends what is left of it, or is given up on with a warning.
    if (unit.removing && ledger.get('machines', unit.machine)?.force) {
      await ledger.update((draft) => draft.delete('units', name));
      return;
    }
    await ledger.update((draft) => draft.patch('units', name, { trouble: messageOf(error) }));
    throw error;
  }
}

async function order(deployment: Deployment, name: string, connection: Connection): Promise<void> {
  const unit = deployment.ledger.get('units', name);
  if (!unit) return;
  if (unit.portsTentative) {
    const inUse = await connection.link.call('portsInUse');
    await deployment.ledger.update((draft) => confirmPorts(draft, deployment.world.locationTypes, name, inUse));
    return order(deployment, name, connection);
  }
  const { orders } = deployment.wishes.of(unit);
  if (!orders || predecessorOf(deployment.ledger, unit)) return;
  if (connection.taken.get(unit.uid) !== versionOf(orders)) {
    await upload(deployment, connection, orders);
    await connection.link.call('ensureUnit', orders);
    connection.taken.set(unit.uid, versionOf(orders));
  }
  if (unit.trouble) await deployment.ledger.update((draft) => draft.patch('units', unit.id, { trouble: undefined }));
}

async function upload(deployment: Deployment, connection: Connection, { spec }: Assignment): Promise<void> {
  const hashes = hashesIn(spec);
  if (hashes.length === 0) return;
  const send = (): Promise<void> => sendMissing(deployment, connection.link, hashes);
  connection.uploads = connection.uploads.then(send, send);
  await connection.uploads;
}

async function sendMissing({ world }: Deployment, link: Link, hashes: string[]): Promise<void> {
  for (const sha256 of await link.call('missingBlobs', { hashes })) {
    let offset = 0;
    for await (const bytes of world.store.blobs.read(sha256)) {
      await link.call('putBlob', { sha256, offset, base64: bytes.toString('base64') });
      offset += bytes.length;
    }
    await link.call('putBlob', { sha256, offset, base64: '' });
  }
}

async function remove({ ledger }: Deployment, unit: UnitRecord, connection: Connection | undefined): Promise<void> {
  const machine = machineOf(ledger, unit);
  const identity = identityOf(unit, machine);
  let warnings: string[] = [];
  // A machine that never had an agent has nothing of the unit. Any other is asked, whatever has been heard from it.
  if (machine.agent && identity) {
    if (!connection) return;
    ({ warnings } = await connection.link.call('removeUnit', identity));
    connection.taken.delete(unit.uid);
  }
  await ledger.update((draft) => {
    draft.delete('units', unit.id);
    for (const operation of warnings.length > 0 ? draft.all('operations') : []) {
      if (!covers(operation, unit.id)) continue;
      draft.put('operations', {
        ...operation,
        warnings: [...operation.warnings, ...warnings.map((text) => `${unit.id}: ${text}`)],
      });
    }
  });
}
