// Takes the units of a lost machine out of their consumers' lists, but not hastily.
import type { Deployment } from './deployment.ts';
import { withdraw } from './news.ts';

/** A machine that the controller cannot reach is usually still serving. */
export const LOST_GRACE = 300_000;

export async function reconcileLists(deployment: Deployment): Promise<number | undefined> {
  const { ledger, world } = deployment;
  const machines = ledger.all('machines').filter(({ agent }) => agent);
  const lost = machines.filter(({ trouble }) => trouble);
  // Until all have been tried, nobody knows how many are lost. If most are, the fault is likely on this side.
  if (machines.some(({ id }) => deployment.isUnheard(id)) || lost.length * 2 > machines.length) return undefined;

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
