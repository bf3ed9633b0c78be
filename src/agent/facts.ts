import { isRecord, type Value } from '../model/value.ts';
import { hostFacts } from '../system/facts/facts.ts';

const STABLE_FACTS = ['os', 'kernel', 'kernelrelease', 'networking', 'processors', 'virtual', 'timezone'];

/**
 * The facts that templates see as `machine.facts`. Facts such as uptime and free memory are left out, because they
 * would change a unit's spec at every connection.
 */
export function stableFacts(): Record<string, Value> {
  const facts = hostFacts();
  const system = isRecord(facts.memory) && isRecord(facts.memory.system) ? facts.memory.system : {};
  return {
    ...Object.fromEntries(STABLE_FACTS.map((name) => [name, facts[name] ?? null])),
    memory: { system: { total: system.total ?? null, total_bytes: system.total_bytes ?? null } },
  };
}
