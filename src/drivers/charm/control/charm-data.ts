// What hooks write: relation data, secrets and leader settings. It is sealed, since relation data often holds
// passwords.
import { setUnitAttributes } from '../../../controller/transitions/unit.ts';
import { reseal } from '../../../controller/views/secrets.ts';
import { type ApplicationCharmData, NO_APPLICATION_DATA, type UnitCharmData } from '../../../model/blueprint/charm.ts';
import { applicationOf } from '../../../model/names.ts';
import type { UnitReport } from '../../../model/unit.ts';
import type { Vault } from '../../../model/vault.ts';
import type { UnitRecord } from '../../../store/records.ts';
import type { Transaction } from '../../../store/state/transaction.ts';

/** A unit or an application. Its data is sealed. */
type Owner = { charmData?: string };

const NO_UNIT_DATA: UnitCharmData = { relations: {}, secrets: {}, tracked: {} };

/** Every related unit reads an owner's data, so it is decrypted once for as long as the owner's record is held. */
const opened = new WeakMap<Owner, unknown>();

function open<Data>(vault: Vault, owner: Owner | undefined): Data | undefined {
  if (!owner?.charmData) return undefined;
  if (!opened.has(owner)) opened.set(owner, JSON.parse(vault.open(owner.charmData)));
  return opened.get(owner) as Data;
}

export function unitData(vault: Vault, unit: Owner): UnitCharmData {
  return open(vault, unit) ?? NO_UNIT_DATA;
}

export function applicationData(vault: Vault, application: Owner | undefined): ApplicationCharmData {
  return open(vault, application) ?? NO_APPLICATION_DATA;
}

/**
 * Runs in the commit that records the unit as idle, so nothing looks settled while the unit's writes are on their way.
 */
export function recordCharmData(tx: Transaction, vault: Vault, unit: UnitRecord, { published }: UnitReport): void {
  if (!published) return;
  setUnitAttributes(tx, unit.id, { charmData: reseal(vault, unit.charmData, published.unit) });
  const { id = '', leader, charmData } = tx.get('applications', applicationOf(unit.id)) ?? {};
  if (leader?.unit === unit.id && leader.term === published.application?.term)
    tx.patch('applications', id, { charmData: reseal(vault, charmData, published.application.holdings) });
}
