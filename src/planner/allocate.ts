// Where in its location each new host goes: which zone and, where the location lists its hosts, which of them.
import type { Location } from '../model/blueprint/blueprint.ts';
import { BilletError } from '../model/errors.ts';
import { type Constraints, parseConstraints } from '../model/machines/constraints.ts';
import { type HostAvailability, type ListedHost, listedHosts, shortfall } from '../model/machines/hosts.ts';
import { groupBy, increase } from '../model/util/collections.ts';
import { own } from '../model/value.ts';
import { assign } from './matching/hungarian.ts';
import { type Machine, unitsWithin } from './tree.ts';
import { counted, listOf } from './wording.ts';

/** What the location has to offer. */
export interface AvailableHosts {
  zones?: string[];
  /** What is known of the hosts that it lists, by name. */
  hosts?(): Record<string, HostAvailability>;
}

type Candidate = ListedHost & HostAvailability;

const OBSTACLES_NAMED = 10;

/** A new host that was given a zone by hand has no other. */
function demandsOf({ constraints, zone }: Machine): Constraints {
  return zone === undefined ? parseConstraints(constraints) : { ...parseConstraints(constraints), zones: [zone] };
}

/** Why a host does not do, as it reads after "1 host" and after "2 hosts". */
function objection({ tags, zone, hardware = {} }: Candidate, demands: Constraints): [string, string] | undefined {
  for (const tag of demands.tags ?? []) {
    if (tag.startsWith('^')) {
      if (tags.includes(tag.slice(1))) return [`has the tag ${tag.slice(1)}`, `have the tag ${tag.slice(1)}`];
    } else if (!tags.includes(tag)) return [`lacks the tag ${tag}`, `lack the tag ${tag}`];
  }
  const lack = shortfall(hardware, demands);
  if (lack) return [`has ${lack}`, `have ${lack}`];
  if (!demands.zones || (zone !== undefined && demands.zones.includes(zone))) return undefined;
  const outside = `outside zone ${demands.zones.join(' or ')}`;
  return [`is ${outside}`, `are ${outside}`];
}

function refusal(machine: Machine, why: string, details: string[] = []): BilletError {
  const units = unitsWithin(machine).flatMap(({ name, everywhere }) => (everywhere ? [] : name));
  const what = units.length > 0 ? listOf(units) : `blueprint machine ${machine.label}`;
  const summary = `cannot place ${what}${machine.constraints && ` (${machine.constraints})`}: ${why}`;
  return new BilletError(
    'conflict',
    [summary, ...details].map((message) => ({ message })),
  );
}

/** Counts what each zone holds, to send a host where its applications have the fewest units. */
class Spread {
  readonly #units = new Map<string, number>();
  readonly #hosts = new Map<string | undefined, number>();

  constructor(hosts: Machine[]) {
    for (const host of hosts) this.add(host, host.zone);
  }

  add(host: Machine, zone: string | undefined): void {
    increase(this.#hosts, zone);
    for (const { application } of unitsWithin(host)) increase(this.#units, `${application} ${zone}`);
  }

  best<Zone extends string | undefined>(host: Machine, zones: Zone[]): Zone | undefined {
    const units = unitsWithin(host).filter(({ everywhere }) => !everywhere);
    const ranked = zones.map((zone) => ({
      zone,
      units: units.reduce((sum, { application }) => sum + (this.#units.get(`${application} ${zone}`) ?? 0), 0),
      hosts: this.#hosts.get(zone) ?? 0,
    }));
    return ranked.sort((a, b) => a.units - b.units || a.hosts - b.hosts)[0]?.zone;
  }
}

function allotZones(added: Machine[], staying: Machine[], zones: string[]): void {
  const requests = added.flatMap((machine) => {
    const wanted = demandsOf(machine).zones ?? zones;
    const allowed = zones.length > 0 ? zones.filter((zone) => wanted.includes(zone)) : wanted;
    if (allowed.length > 0) return [{ machine, allowed }];
    if (wanted.length === 0) return [];
    const offer = `the location has ${counted(zones.length, 'zone')}, ${listOf(zones)}`;
    throw refusal(machine, `it must be in zone ${wanted.join(' or ')}, and ${offer}; name one of those`);
  });
  if (requests.length === 0) return;
  const spread = new Spread(staying);
  // Those with the least choice go first, so that the others can even things out.
  for (const { machine, allowed } of requests.sort((a, b) => a.allowed.length - b.allowed.length)) {
    machine.zone = spread.best(machine, allowed);
    spread.add(machine, machine.zone);
  }
}

function tally(pool: Candidate[], demands: Constraints, inUse: Set<string | undefined>): string {
  const otherwise = ({ name, obstacle }: Candidate): [string, string] => {
    if (inUse.has(name)) return ['is in use', 'are in use'];
    return obstacle ? ['cannot be had', 'cannot be had'] : ['goes to another new machine', 'go to other new machines'];
  };
  const objections = pool.map((host) => objection(host, demands) ?? otherwise(host));
  const counts = [...groupBy(objections, ([one]) => one).values()]
    .sort((a, b) => b.length - a.length)
    .map((group) => `${group.length} ${group[0]?.[group.length === 1 ? 0 : 1]}`);
  return pool.length > 0
    ? `of the location's ${counted(pool.length, 'host')}, ${listOf(counts)}`
    : 'the location lists no hosts';
}

function allotHosts(added: Machine[], staying: Machine[], existing: Machine[], pool: Candidate[]): void {
  const inUse = new Set(existing.map(({ address }) => address));
  // Plain hosts come first, to keep the tagged ones for those who ask.
  const free = pool
    .filter(({ name, obstacle }) => !inUse.has(name) && !obstacle)
    .sort((a, b) => a.tags.length - b.tags.length);
  const spread = new Spread(staying);
  const chosen = new Set<Candidate | undefined>();
  const requests = added
    .map((machine) => {
      const demands = demandsOf(machine);
      return {
        machine,
        demands,
        fitting: [...free.keys()].filter((index) => !objection(free[index] as Candidate, demands)),
      };
    })
    .sort((a, b) => a.fitting.length - b.fitting.length);
  const favourites = requests.map(({ machine, fitting }) => {
    const open = fitting.map((index) => free[index] as Candidate).filter((host) => !chosen.has(host));
    const zone = spread.best(machine, [...new Set(open.map((host) => host.zone))]);
    const favourite = open.find((host) => host.zone === zone);
    chosen.add(favourite);
    spread.add(machine, zone);
    return favourite;
  });

  // One machine's favourite may be another's only hope, so the assignment has the last word.
  const shares = assign({
    rows: requests.map(() => 1),
    columns: free.map(() => 1),
    offers(row) {
      const columns = requests[row]?.fitting ?? [];
      return { columns, bounds: columns.map((index) => requests.length + 1 + Number(free[index] === favourites[row])) };
    },
  });
  for (const [row, { machine, demands }] of requests.entries()) {
    const [index = -1] = shares[row]?.keys() ?? [];
    const host = free[index];
    if (!host) {
      const remedy = pool.some((other) => objection(other, demands))
        ? 'add a host that fits, or loosen the constraints'
        : 'add a host, or let units share a machine with "to"';
      const blocked = pool.filter((other) => other.obstacle && !objection(other, demands)).slice(0, OBSTACLES_NAMED);
      const reasons = blocked.map(({ name, obstacle }) => `${name} ${obstacle}`);
      throw refusal(machine, `${tally(pool, demands, inUse)}; ${remedy}`, reasons);
    }
    machine.address = host.name;
    machine.zone = host.zone;
  }
}

/**
 * Gives each added host its zone and address, and returns warnings. `existing` are the hosts from before the plan, and
 * `staying` those that it keeps. A location with no `zones` is taken to have any that a constraint names.
 */
export function allot(
  hosts: { added: Machine[]; existing: Machine[]; staying: Machine[] },
  location: Location,
  supply: AvailableHosts,
): string[] {
  if (hosts.added.length === 0) return [];
  const offers = supply.hosts?.() ?? {};
  const pool = listedHosts(location)?.map((host): Candidate => ({ ...host, ...own(offers, host.name) }));
  if (pool) allotHosts(hosts.added, hosts.staying, hosts.existing, pool);
  else allotZones(hosts.added, hosts.staying, supply.zones ?? []);

  const chosen = new Set(hosts.added.map(({ address }) => address));
  return (pool ?? []).flatMap(({ name, caution, obstacle, faulty }) => {
    if (chosen.has(name)) return caution ? `${name} ${caution}` : [];
    return faulty ? `${name} is passed over, since it ${obstacle}` : [];
  });
}
