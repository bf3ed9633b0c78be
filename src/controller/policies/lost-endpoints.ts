// Takes the units of a lost machine out of their consumers' lists, but not hastily.

import type { MachineRecord } from '../../store/records.ts';
import { filterIndex, TROUBLED_MACHINES } from '../../store/state/indexes.ts';
import { withdraw } from '../agents/reports.ts';
import type { Deployment } from '../deployment.ts';
import { hostRecord } from '../views/records.ts';

/** A machine that the controller cannot reach is usually still serving. */
const LOST_GRACE = 300_000;

const IN_SERVICE = filterIndex('machines', isInService);

function isInService({ agent, releasing }: MachineRecord): boolean {
  return agent !== undefined && !releasing;
}

/** Whether most machines look lost, or have not all been tried yet. The fault is then likely on this side. */
export function looksCutOff(deployment: Deployment): boolean {
  const { ledger } = deployment;
  // A lost host counts once, however many containers it holds.
  const troubled = ledger.where(TROUBLED_MACHINES);
  const aboard = troubled.flatMap(({ id }) => ledger.containersOn(id)).filter(isInService);
  const lost = troubled.filter((one) => isInService(one) && !hostRecord(ledger, one)?.trouble);
  return deployment.hasUnheard() || lost.length * 2 > ledger.count(IN_SERVICE) - aboard.length;
}

export async function reconcileLists(deployment: Deployment): Promise<number | undefined> {
  const { ledger, world } = deployment;
  if (looksCutOff(deployment)) return undefined;
  const lost = ledger.where(TROUBLED_MACHINES).filter(({ agent }) => agent);
  const now = world.clock.now();
  const waits = lost.map(({ id, trouble }) => ({ id, wait: (trouble?.since ?? now) + LOST_GRACE - now }));
  const overdue = waits
    .filter(({ wait }) => wait <= 0)
    .flatMap(({ id }) => ledger.unitsOn(id).filter(({ listed }) => listed));
  if (overdue.length > 0) {
    await ledger.update((draft) => {
      for (const { id, machine } of overdue) {
        const unit = draft.get('units', id);
        if (unit && draft.get('machines', machine)?.trouble) withdraw(draft, unit);
      }
    });
  }
  const coming = waits.filter(({ wait }) => wait > 0).map(({ wait }) => wait);
  return coming.length > 0 ? Math.min(...coming) : undefined;
}
