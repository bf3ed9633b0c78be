import { isRecord, type Value } from '../model/value.ts';
import { hostFacts } from '../system/facts/facts.ts';

const STEADY = ['os', 'kernel', 'kernelrelease', 'networking', 'processors', 'virtual', 'timezone'];

/** What templates see as `machine.facts`. Uptime or free memory would change a unit's spec at every connection. */
export function steadyFacts(): Record<string, Value> {
  const facts = hostFacts();
  const system = isRecord(facts.memory) && isRecord(facts.memory.system) ? facts.memory.system : {};
  return {
    ...Object.fromEntries(STEADY.map((name) => [name, facts[name] ?? null])),
    memory: { system: { total: system.total ?? null, total_bytes: system.total_bytes ?? null } },
  };
}
