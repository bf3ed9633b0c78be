// What people and the world do to a deployment.

import type { Deployment } from '../../src/controller/controller.ts';
import type { Started } from '../../src/model/api/requests.ts';
import { blueprintOf, drawShop, type Shop } from './blueprints.ts';
import type { Server } from './cloud.ts';
import { CONSENTING } from './data.ts';
import { NAME, type Simulation } from './simulation.ts';

/** Gives a command to the controller in charge, or to any. Resolves to nothing if it fails, or its controller dies. */
export function command(
  simulation: Simulation,
  name: string,
  details: unknown,
  run: (deployment: Deployment) => Promise<unknown>,
): Promise<Started | undefined> {
  const { scheduler, random, invariants } = simulation;
  const listening = simulation.listening();
  const process = listening.find(({ controller }) => controller.opened().length > 0) ?? random.pick(listening);
  const answered = new Promise<Started | undefined>((resolve) => {
    if (!process) return resolve(undefined);
    const attempt = async (): Promise<unknown> => {
      simulation.count(name, () => JSON.stringify(details) ?? '');
      await process.controller.leases?.take(NAME);
      const answer = await process.controller.withDeployment(NAME, run);
      if (answer?.operation) invariants.acknowledged.push(answer.operation);
      return answer;
    };
    const onError = (error: unknown): void => {
      const why = process.expect(error);
      scheduler.note(() => `the ${name} is refused: ${why}`);
    };
    process.onDeath.add(() => resolve(undefined));
    scheduler.after(0, () => attempt().catch(onError).then(resolve), process);
  });
  simulation.commands.add(answered);
  return answered.finally(() => simulation.commands.delete(answered));
}

interface Flags {
  prune?: boolean;
  force?: boolean;
  deleteData?: boolean;
}

export async function deployShop(simulation: Simulation, shop: Shop, flags: Flags): Promise<Started | undefined> {
  const request = { blueprint: await blueprintOf(shop), secrets: {}, origin: '', namedByFile: false };
  return command(simulation, 'deploy', { ...shop, ...flags }, (deployment) =>
    deployment.deploy({ ...request, ...consentOf(flags) }),
  );
}

export function destroyShop(simulation: Simulation, flags: Flags): Promise<Started | undefined> {
  return command(simulation, 'destroy', flags, (deployment) => deployment.destroy(consentOf(flags)));
}

/** The operation is signed with the consent, so that the invariants can tell it from the commit alone. */
function consentOf(flags: Flags) {
  return { ...flags, approve: true as const, by: flags.deleteData ? CONSENTING : undefined };
}

export function switchShop(simulation: Simulation, verb: string, targets: string[]): Promise<Started | undefined> {
  return command(simulation, verb, targets, (deployment) => deployment.switchServices({ verb, targets }));
}

/** Each as often as it is to be drawn. */
export function movesIn(simulation: Simulation): (() => unknown)[] {
  const { scheduler, random, cloud, invariants: records } = simulation;
  const any = (table: 'units' | 'machines'): string => random.pick(records.all(table))?.id ?? 'none';
  const flags = (): Flags => ({ deleteData: random.chance(0.3) });
  const change = (request, given = flags()) =>
    command(simulation, request.kind, { ...request, ...given }, (deployment) =>
      deployment.edit({ edit: request, ...consentOf(given) }),
    );
  const onServer = (name: string, strike: (server: Server) => void) => () => {
    const server = random.pick(cloud.running().filter((one) => !records.foreign.has(one)));
    if (!server) return;
    simulation.count(name, () => server.id);
    strike(server);
  };
  const anyProcess = () => random.pick([...simulation.processes.values()]);
  const kill = (ruined: boolean) => (server: Server) => {
    const unit = random.pick([...server.agent.units.values()]);
    // Only web heals, and only a replacement mends a unit that is ruined.
    if (unit) server.agent.kill(unit, ruined && unit.orders.name.startsWith('web/'));
  };

  const weighted: [number, () => unknown][] = [
    [10, () => deployShop(simulation, drawShop(random), { ...flags(), prune: random.chance(0.5) })],
    [2, () => change({ kind: 'remove-unit', units: [any('units')] })],
    [2, () => change({ kind: 'remove-machine', machine: any('machines'), force: true })],
    [1, () => change({ kind: 'remove-application', application: random.pick(['lb', 'web']) })],
    [2, () => change({ kind: 'scale', application: 'web', count: random.between(0, 3) })],
    [1, () => change({ kind: 'add-unit', application: 'web', count: 1, to: [] })],
    [2, () => switchShop(simulation, 'restart', [random.pick(['web', 'db', any('units')])])],
    [2, () => switchShop(simulation, random.pick(['stop', 'start']), [random.pick(['web', any('units')])])],
    [
      2,
      () =>
        command(simulation, 'rollback', undefined, (deployment) =>
          deployment.rollback({
            ...consentOf({ ...flags(), prune: random.chance(0.3) }),
            application: random.chance(0.2) ? 'web' : undefined,
          }),
        ),
    ],
    [1, () => command(simulation, 'pause', undefined, (deployment) => deployment.pause())],
    [2, () => command(simulation, 'resume', undefined, (deployment) => deployment.resume())],
    [3, () => destroyShop(simulation, { deleteData: random.chance(0.7), force: random.chance(0.3) })],
    [
      4,
      () => {
        const { id } = random.pick(records.all('operations').filter(({ state }) => state === 'running')) ?? {};
        return id && command(simulation, 'cancel', id, (deployment) => deployment.cancel(id));
      },
    ],
    [
      1,
      () => {
        // Any controller audits, so it need not be the one that takes the command.
        const process = random.pick(simulation.listening());
        const run = ({ signal }) =>
          new Promise((resolve, reject) => {
            process.onDeath.add(() => resolve(undefined));
            if (process.dead) resolve(undefined);
            else process.controller.audit(signal).then(resolve, reject);
          });
        return process && command(simulation, 'audit', undefined, run);
      },
    ],
    [2, onServer('service death', kill(false))],
    [1, onServer('ruin', kill(true))],
    [1, onServer('agent restart', ({ agent }) => agent.hangUp())],
    [1, onServer('deletion behind its back', (server) => cloud.end(server.host ?? server))],
    [2, onServer('partition', (server) => (server.cutOffUntil = scheduler.now + random.between(1000, 30_000)))],
    [1, () => anyProcess().crash('out of the blue')],
    [1, () => anyProcess().freeze()],
    [
      1,
      () => {
        const process = anyProcess();
        simulation.count('store outage', () => process.name);
        process.cutOffUntil = scheduler.now + random.between(500, 8000);
      },
    ],
  ];
  return weighted.flatMap(([weight, move]) => Array(weight).fill(move));
}
