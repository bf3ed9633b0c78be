// Picks a zone for each new host and, if the location lists its hosts, one of those hosts.
import type { Location } from '../model/blueprint/blueprint.ts';
import { BilletError } from '../model/errors.ts';
import { type Constraints, parseConstraints } from '../model/machines/constraints.ts';
import { type HostAvailability, type ListedHost, listedHosts, shortfall } from '../model/machines/hosts.ts';
import { groupBy, increase } from '../model/util/collections.ts';
import { own } from '../model/value.ts';
import { maxWeightMatching } from './matching/hungarian.ts';
import { type Machine, placedUnits, unitsWithin } from './tree.ts';
import { counted, listOf } from './wording.ts';

/** The zones and hosts that a location can provide. */
export interface AvailableHosts {
  zones?: string[];
  /** The availability of each host that the location lists, by name. */
  hosts?(): Record<string, HostAvailability>;
}

type Candidate = ListedHost & HostAvailability;

const MAX_BLOCKED_HOSTS_SHOWN = 10;

/** A new host's constraints. A zone given with --to replaces any zones among them. */
function constraintsOf({ constraints, zone }: Machine): Constraints {
  return zone === undefined ? parseConstraints(constraints) : { ...parseConstraints(constraints), zones: [zone] };
}

/** Why a host does not meet the constraints, worded to follow "1 host" and "2 hosts". Undefined if it meets them. */
function mismatch({ tags, zone, hardware = {} }: Candidate, required: Constraints): [string, string] | undefined {
  for (const tag of required.tags ?? []) {
    if (tag.startsWith('^')) {
      if (tags.includes(tag.slice(1))) return [`has the tag ${tag.slice(1)}`, `have the tag ${tag.slice(1)}`];
    } else if (!tags.includes(tag)) return [`lacks the tag ${tag}`, `lack the tag ${tag}`];
  }
  const lack = shortfall(hardware, required);
  if (lack) return [`has ${lack}`, `have ${lack}`];
  if (!required.zones || (zone !== undefined && required.zones.includes(zone))) return undefined;
  const outside = `outside zone ${required.zones.join(' or ')}`;
  return [`is ${outside}`, `are ${outside}`];
}

function refusal(machine: Machine, why: string, details: string[] = []): BilletError {
  const units = placedUnits(machine).map(({ name }) => name);
  const what = units.length > 0 ? listOf(units) : `blueprint machine ${machine.label}`;
  const summary = `cannot place ${what}${machine.constraints && ` (${machine.constraints})`}: ${why}`;
  return new BilletError(
    'conflict',
    [summary, ...details].map((message) => ({ message })),
  );
}

/** Counts the units and hosts in each zone, to send a new host where its applications have the fewest units. */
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
    const units = placedUnits(host);
    const ranked = zones.map((zone) => ({
      zone,
      units: units.reduce((sum, { application }) => sum + (this.#units.get(`${application} ${zone}`) ?? 0), 0),
      hosts: this.#hosts.get(zone) ?? 0,
    }));
    return ranked.sort((a, b) => a.units - b.units || a.hosts - b.hosts)[0]?.zone;
  }
}

function allocateZones(added: Machine[], staying: Machine[], zones: string[]): void {
  const requests: { machine: Machine; allowed: string[] }[] = [];
  for (const machine of added) {
    const wanted = constraintsOf(machine).zones ?? zones;
    if (wanted.length === 0) continue;
    const allowed = zones.length > 0 ? zones.filter((zone) => wanted.includes(zone)) : wanted;
    if (allowed.length === 0) {
      const offer = `the location has ${counted(zones.length, 'zone')}, ${listOf(zones)}`;
      throw refusal(machine, `it must be in zone ${wanted.join(' or ')}, and ${offer}; name one of those`);
    }
    requests.push({ machine, allowed });
  }
  if (requests.length === 0) return;
  const spread = new Spread(staying);
  // Hosts with the fewest allowed zones go first, so that the others can even out the spread.
  for (const { machine, allowed } of requests.sort((a, b) => a.allowed.length - b.allowed.length)) {
    machine.zone = spread.best(machine, allowed);
    spread.add(machine, machine.zone);
  }
}

/** Explains why no listed host is left, by counting the hosts for each reason. */
function explainShortage(pool: Candidate[], required: Constraints, inUse: Set<string | undefined>): string {
  const otherwise = ({ name, obstacle }: Candidate): [string, string] => {
    if (inUse.has(name)) return ['is in use', 'are in use'];
    return obstacle ? ['cannot be had', 'cannot be had'] : ['goes to another new machine', 'go to other new machines'];
  };
  const mismatches = pool.map((host) => mismatch(host, required) ?? otherwise(host));
  const counts = [...groupBy(mismatches, ([one]) => one).values()]
    .sort((a, b) => b.length - a.length)
    .map((group) => `${group.length} ${group[0]?.[group.length === 1 ? 0 : 1]}`);
  return pool.length > 0
    ? `of the location's ${counted(pool.length, 'host')}, ${listOf(counts)}`
    : 'the location lists no hosts';
}

function allocateListedHosts(added: Machine[], staying: Machine[], existing: Machine[], pool: Candidate[]): void {
  const inUse = new Set(existing.map(({ address }) => address));
  // Hosts with fewer tags come first, to keep the tagged hosts for machines that ask for tags.
  const free = pool
    .filter(({ name, obstacle }) => !inUse.has(name) && !obstacle)
    .sort((a, b) => a.tags.length - b.tags.length);
  const spread = new Spread(staying);
  const chosen = new Set<Candidate | undefined>();
  const requests = added
    .map((machine) => {
      const required = constraintsOf(machine);
      return {
        machine,
        required,
        fitting: [...free.keys()].filter((index) => !mismatch(free[index] as Candidate, required)),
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

  // One machine's favourite may be the only host that fits another, so a matching makes the final choice.
  const shares = maxWeightMatching({
    rows: requests.map(() => 1),
    columns: free.map(() => 1),
    edges(row) {
      const columns = requests[row]?.fitting ?? [];
      return { columns, bounds: columns.map((index) => requests.length + 1 + Number(free[index] === favourites[row])) };
    },
  });
  for (const [row, { machine, required }] of requests.entries()) {
    const [index = -1] = shares[row]?.keys() ?? [];
    const host = free[index];
    if (!host) {
      const remedy = pool.some((other) => mismatch(other, required))
        ? 'add a host that fits, or loosen the constraints'
        : 'add a host, or let units share a machine with "to"';
      const blocked = pool
        .filter((other) => other.obstacle && !mismatch(other, required))
        .slice(0, MAX_BLOCKED_HOSTS_SHOWN);
      const reasons = blocked.map(({ name, obstacle }) => `${name} ${obstacle}`);
      throw refusal(machine, `${explainShortage(pool, required, inUse)}; ${remedy}`, reasons);
    }
    machine.address = host.name;
    machine.zone = host.zone;
  }
}

/**
 * Sets each added host's zone and address, and returns warnings. `existing` are the hosts from before the plan, and
 * `staying` the hosts that the plan keeps. A location with no `zones` is taken to have any zone that a constraint
 * names.
 */
export function allocateHosts(
  hosts: { added: Machine[]; existing: Machine[]; staying: Machine[] },
  location: Location,
  available: AvailableHosts,
): string[] {
  if (hosts.added.length === 0) return [];
  const availability = available.hosts?.() ?? {};
  const pool = listedHosts(location)?.map((host): Candidate => ({ ...host, ...own(availability, host.name) }));
  if (pool) allocateListedHosts(hosts.added, hosts.staying, hosts.existing, pool);
  else allocateZones(hosts.added, hosts.staying, available.zones ?? []);

  const chosen = new Set(hosts.added.map(({ address }) => address));
  const warnings: string[] = [];
  for (const { name, caution, obstacle, faulty } of pool ?? []) {
    if (chosen.has(name) && caution) warnings.push(`${name} ${caution}`);
    if (!chosen.has(name) && faulty) warnings.push(`${name} is passed over, since it ${obstacle}`);
  }
  return warnings;
}
