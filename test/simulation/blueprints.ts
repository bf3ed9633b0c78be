// The blueprints that histories deploy: a database, some web units that need it, and a balancer that lists them.
import type { Blueprint } from '../../src/model/blueprint/blueprint.ts';
import { readWritten } from '../support/blueprint.ts';
import type { Random } from './scheduler.ts';
import { NAME } from './simulation.ts';

export interface Shop {
  /** Of web. `broken` does not start, and `flaky` crashes soon after it has. */
  version: string;
  units: number;
  batch: number;
  /** 0 for none. */
  canary: number;
  migrates: boolean;
  /** Of db. */
  protect: boolean;
  /** The label of db's machine. A change of it displaces db. */
  home: number;
  /** Where lb goes. */
  to: string;
}

export const STABLE_FOR = 1000;

const CHOICES: { [Key in keyof Shop]: Shop[Key][] } = {
  version: ['one', 'two', 'three', 'broken', 'flaky'],
  units: [1, 2, 3],
  batch: [1, 2],
  canary: [0, 0, 0, 1, 2],
  migrates: [false, true],
  protect: [false, true],
  home: [0, 0, 0, 0, 0, 1],
  to: ['new', 'web/0', 'lxd:db/0'],
};

export function drawShop(random: Random): Shop {
  return Object.fromEntries(Object.entries(CHOICES).map(([key, choices]) => [key, random.pick(choices)]));
}

const read = new Map<string, Promise<Blueprint>>();

export function blueprintOf(shop: Shop): Promise<Blueprint> {
  const key = JSON.stringify(shop);
  // The reader knows no such location, and one that it knows would bring its own rules.
  if (!read.has(key)) read.set(key, readWritten(write(shop), { type: 'simulated' }));
  return read.get(key);
}

function write({ version, units, batch, canary, migrates, protect, home, to }: Shop): object {
  const service = { start: 'serve' };
  const rollout = { 'stable-for': `${STABLE_FOR}ms` };
  const db = {
    to: [home],
    protect,
    rollout,
    ports: { sql: 5432 },
    env: { PASSWORD: '{{ inputs.password }}' },
    service,
  };
  const web = {
    units,
    to: ['db/0'],
    ports: { http: 8080 },
    expose: version === 'two' ? ['http'] : [],
    needs: { db: 'required' },
    env: { VERSION: version, DB: '{{ needs.db[0].address }}' },
    hooks: migrates ? { migrate: 'migrate' } : {},
    rollout: { ...rollout, batch, ...(canary > 0 && { canary }), 'drain-timeout': '1s' },
    heal: { after: '5s' },
    service,
  };
  const list = { file: 'list', content: '{% for unit in needs.backends %}{{ unit.name }} {% endfor %}' };
  const lb = { to: [to], needs: { backends: 'optional' }, resources: [list] };
  return {
    name: NAME,
    inputs: { password: { secret: true, generate: true } },
    machines: Object.fromEntries([0, home].map((label) => [label, {}])),
    applications: { db, web, lb },
    relations: [
      ['web:db', 'db:sql'],
      ['lb:backends', 'web:http'],
    ],
  };
}
