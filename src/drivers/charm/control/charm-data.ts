// What hooks write. It is kept sealed, since relation data holds passwords as often as secrets do.

import type { Vault } from '../../../controller/env.ts';
import { reseal } from '../../../controller/views/secrets.ts';
import {
  type ApplicationCharmData,
  NO_APPLICATION_DATA,
  type Published,
  type UnitCharmData,
} from '../../../model/blueprint/charm.ts';
import { applicationOf } from '../../../model/names.ts';
import type { ApplicationRecord, UnitRecord } from '../../../store/records.ts';
import type { Transaction } from '../../../store/state/transaction.ts';

const NO_UNIT_HOLDINGS: UnitCharmData = { relations: {}, secrets: {}, tracked: {} };

/** Each is read once for every unit that is related to it. */
const opened = new WeakMap<object, unknown>();

function open<Holdings>(vault: Vault, record: { holdings?: string } | undefined): Holdings | undefined {
  if (!record?.holdings) return undefined;
  if (!opened.has(record)) opened.set(record, JSON.parse(vault.open(record.holdings)));
  return opened.get(record) as Holdings;
}

export function unitHoldings(vault: Vault, unit: UnitRecord): UnitCharmData {
  return open(vault, unit) ?? NO_UNIT_HOLDINGS;
}

export function applicationHoldings(vault: Vault, application: ApplicationRecord | undefined): ApplicationCharmData {
  return open(vault, application) ?? NO_APPLICATION_DATA;
}

/** In the commit that records the unit as idle, so that nothing looks settled while its writes are on their way. */
export function recordHoldings(draft: Transaction, vault: Vault, unit: UnitRecord, published: Published): void {
  draft.patch('units', unit.id, { holdings: reseal(vault, unit.holdings, published.unit) });
  const { id = '', leader, holdings } = draft.get('applications', applicationOf(unit.id)) ?? {};
  if (leader?.unit === unit.id && leader.term === published.application?.term)
    draft.patch('applications', id, { holdings: reseal(vault, holdings, published.application.holdings) });
}
