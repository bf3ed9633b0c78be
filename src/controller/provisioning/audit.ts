// Compares each location with the records. It changes neither.
import type { Finding } from '../../model/api/audit.ts';
import type { Location } from '../../model/blueprint/blueprint.ts';
import { messageOf } from '../../model/errors.ts';
import type { Credentials } from '../../model/machines/credentials.ts';
import type { Instance } from '../../model/machines/instance.ts';
import { isContainer } from '../../model/names.ts';
import { canonical } from '../../model/value.ts';
import type { Inventory } from '../../providers/provider.ts';
import type { MachineRecord } from '../../store/records.ts';
import type { Controller } from '../controller.ts';
import type { Deployment } from '../deployment.ts';
import type { World } from '../env.ts';
import { hostRecord, recordOf } from '../views/records.ts';
import { isFleetShared, requireCredentials } from './release.ts';

const placeOf = ({ host, instance, attempt }: MachineRecord): string =>
  host ?? instance?.id ?? attempt?.notes.instance ?? '';

const tokensOf = ({ token, attempt }: MachineRecord): string[] => (attempt ? [token, attempt.fleet] : [token]);

export async function audit(controller: Controller, signal: AbortSignal): Promise<Finding[]> {
  const knownTokens = async (): Promise<string[]> => (await controller.world.store.machines()).flatMap(tokensOf);
  const before = await knownTokens();
  const looks = controller.places().flatMap((place) => {
    // One that is gone may have left tombstones, which say where it was.
    const whereabouts = recordOf(place.ledger) ?? place.ledger.find('tombstones', ({ machine }) => machine.attempt);
    return whereabouts ? [inspect(place, whereabouts, signal)] : [];
  });
  for (const { name: type, alwaysAudited } of controller.world.locationTypes.all) {
    if (!alwaysAudited) continue;
    const listed = listing(controller.world, { type }, () => ({}), [], signal);
    looks.push(listed.then((inventory) => ({ type, inventory, missing: [] })));
  }
  const inspections = await Promise.all(looks);

  // A machine that came or went meanwhile is no stray.
  const known = new Set([...before, ...(await knownTokens())].map(short));
  const findings = inspections.flatMap(({ type, inventory, missing }): Finding[] => [
    ...[...inventory.resources, ...(inventory.auxiliary ?? [])]
      .filter(({ token }) => !known.has(short(token)))
      .map(({ id }): Finding => ({ kind: 'stray', location: type, place: id, message: STRAY })),
    ...missing,
    ...inventory.unreachable.map(
      ({ place, reason }): Finding => ({ kind: 'unreachable', location: type, place, message: reason }),
    ),
  ]);
  const distinct = new Map(findings.map((finding) => [canonical(finding), finding]));
  const seen = new Set(
    inspections
      .flatMap(({ inventory }) => [...inventory.resources, ...(inventory.auxiliary ?? [])])
      .map(({ token }) => short(token)),
  );
  return [...distinct.values(), ...controller.places().flatMap((place) => abandoned(place, seen))];
}

const STRAY = 'this controller made it, but has no record of it; billet leaves it alone';

function short(token: string): string {
  return token.slice(0, 8);
}

async function listing(
  world: World,
  location: Location,
  credentials: () => Credentials,
  hosts: Instance[],
  signal: AbortSignal,
): Promise<Inventory> {
  try {
    const { machines } = await world.openProvider(location, credentials);
    return await machines.list(world.store.identity.id, hosts, signal);
  } catch (error) {
    return { resources: [], unreachable: [{ place: location.type, reason: messageOf(error) }] };
  }
}

async function inspect(
  deployment: Deployment,
  { location, borrows }: { location: Location; borrows?: boolean },
  signal: AbortSignal,
): Promise<{ type: string; inventory: Inventory; missing: Finding[] }> {
  const { ledger, world, name } = deployment;
  const credentials = (): Credentials => {
    requireCredentials(deployment, { location, borrows });
    return deployment.credentials;
  };
  const made = ledger.all('machines').filter(({ instance }) => instance);
  const hosts = made.flatMap(({ id, instance }) => (instance && !isContainer(id) ? [instance] : []));
  const inventory = await listing(world, location, credentials, hosts, signal);

  const seen = new Set(inventory.resources.map(({ token }) => short(token)));
  const unseen = new Set<string | undefined>(inventory.unreachable.map(({ place }) => place));
  const isHidden = (machine: MachineRecord): boolean => {
    const host = hostRecord(ledger, machine);
    return [location.type, placeOf(machine), host && placeOf(host), host?.instance?.id].some((place) =>
      unseen.has(place),
    );
  };
  const missing = made
    .filter((machine) => ledger.get('machines', machine.id)?.releasing === false)
    .filter((machine) => !seen.has(short(machine.token)) && !isHidden(machine))
    .map(
      (machine): Finding => ({
        kind: 'missing',
        location: location.type,
        place: placeOf(machine),
        deployment: name,
        machine: machine.id,
        message: 'it is on record, but has been deleted or taken over',
      }),
    );
  return { type: location.type, inventory, missing };
}

/** A token that is only being watched is a finding once something has turned up with it. */
function abandoned({ ledger }: Deployment, seen: Set<string>): Finding[] {
  return ledger
    .all('tombstones')
    .filter(
      ({ released, machine }) =>
        !released ||
        (isFleetShared(ledger, machine) ? [machine.token] : tokensOf(machine)).some((token) => seen.has(short(token))),
    )
    .map(({ deployment, location, machine, since, obstacle, released }) => {
      const story = released
        ? 'a request that arrived late has made something for it, which is being released'
        : `given up on at ${new Date(since).toISOString()}; it is released if it answers again`;
      return {
        kind: 'abandoned',
        location: location.type,
        place: placeOf(machine),
        deployment,
        machine: machine.id,
        message: obstacle ? `${story}; the last attempt: ${obstacle}` : story,
      };
    });
}
