// The keys of a bundle. As in Juju, an unknown key is only a warning.
import * as z from 'zod/mini';
import { MAX_UNITS } from '../../model/plan/plan.ts';
import { mapValues } from '../../model/value.ts';
import { flag, machineId, name, text, whole } from '../yaml/scalars.ts';
import { TOP_LEVEL_KEYS } from './layout.ts';

const anything = z.unknown();
const mapping = z.record(z.string(), anything);
export const unitCount = whole(0, MAX_UNITS);

const MACHINE = { constraints: text, series: text, base: text, annotations: mapping };
const APPLICATION = {
  ...MACHINE,
  charm: text,
  name: anything,
  channel: text,
  revision: whole(0, 1e9),
  num_units: unitCount,
  scale: unitCount,
  to: anything,
  placement: anything,
  options: mapping,
  bindings: z.record(z.string(), z.nullable(text)),
  expose: flag,
  'exposed-endpoints': mapping,
  storage: mapping,
  devices: mapping,
  resources: mapping,
  offers: mapping,
  trust: flag,
  plan: text,
};

function loose(shape: Record<string, z.ZodMiniType>): z.ZodMiniType {
  return z.looseObject(
    mapValues(shape, (schema) => z.nullish(schema)),
    { error: 'a mapping' },
  );
}

const TOP_LEVEL = {
  ...Object.fromEntries(TOP_LEVEL_KEYS.map((key) => [key, anything])),
  applications: z.record(name, z.nullable(loose(APPLICATION))),
  machines: z.record(machineId, z.nullable(loose(MACHINE))),
  relations: z.array(anything),
  saas: z.record(name, z.nullable(loose({ url: text }))),
  series: text,
  'default-base': text,
};

export const bundleSchema = loose(TOP_LEVEL);
export const MACHINE_KEYS = Object.keys(MACHINE);
export const APPLICATION_KEYS = Object.keys(APPLICATION);
