// Makes the routes answer for the whole store, whichever controller is asked.
import type { Controller } from '../../controller/controller.ts';
import { Feed } from '../../controller/feed.ts';
import type { Tenancy } from '../../controller/leases.ts';
import { existing, recordOf } from '../../controller/lookup.ts';
import { type ShellRequest, shellFor } from '../../controller/shell.ts';
import type { Finding } from '../../model/api/audit.ts';
import type { OperationEvent } from '../../model/api/operation.ts';
import type { DeploymentSummary } from '../../model/api/status.ts';
import { BilletError } from '../../model/errors.ts';
import { compareIds } from '../../model/names.ts';
import { canonical } from '../../model/value.ts';
import type { Bus } from '../../store/postgres/bus.ts';
import type { Asking, Route } from '../server/route.ts';
import { followMembers, OWN_EVENTS } from './feed.ts';
import { type Sink, Vanished } from './link.ts';
import { type Errand, type Handler, type Question, Relay, Stranded } from './relay.ts';

type Asked = Omit<Errand, 'deployment'>;
type Way = (relay: Relay, asked: Asked) => Promise<unknown>;

/** By route. Any other under /deployments/:name goes to that deployment's controller, and the rest stay here. */
const WAYS: Record<string, Way> = {
  plan: (relay, asked) => atNamed(relay, { ...asked, claims: true, reads: true }),
  deploy: (relay, asked) => atNamed(relay, { ...asked, claims: true }),
  cancel: async (relay, asked) =>
    relay.atHolder({ ...asked, claims: true, deployment: (await operationOf(relay, asked)).deployment }),
  followOperation,
  listDeployments,
  audit,
  getShellCommand,
};

/** `routesWith` makes the routes as a lone controller has them. */
export function relayedRoutes(
  controller: Controller,
  tenancy: Tenancy,
  bus: Bus,
  routesWith: (feed: Feed) => Route[],
): Route[] {
  const ownFeed = new Feed(controller);
  const handle: Handler = async (question, send, signal) => {
    if (question.route === OWN_EVENTS) return ownFeed.follow(undefined, send, signal);
    const route = routes.find(({ name }) => name === question.route);
    if (route && 'json' in route) return route.json(askingOf(question, signal));
    if (route && 'stream' in route) return route.stream(askingOf(question, signal), send, signal);
    throw new BilletError('conflict', `controller ${tenancy.seat.name} is too old for this request; upgrade it`);
  };
  const relay = new Relay(controller, tenancy, bus, handle);
  const routes = routesWith(new Feed(controller, (feed) => followMembers(relay, feed)));
  // What happened between the last controller's events and this one's was told by neither.
  // And once a lease has lapsed, as when the database is away, readers must not go on believing the last event.
  controller.onOpen(({ ledger, signal }) => {
    const reset = (): void => {
      if (recordOf(ledger)) ownFeed.publish([{ kind: 'reset' }]);
    };
    reset();
    signal.addEventListener('abort', reset);
  });

  return routes.map((route) => {
    const way = WAYS[route.name] ?? (route.at.includes(' /deployments/:name') ? atNamed : undefined);
    if (!way) return route;
    const ask = ({ call, param: _, signal, ...rest }: Asking<unknown, unknown>, send: Sink, until = signal) => {
      const question = { ...rest, route: route.name, params: call.req.param() };
      return way(relay, { question, send, signal: until, reads: route.at.startsWith('GET') });
    };
    return (
      'json' in route ? { ...route, json: (asking) => ask(asking, async () => {}) } : { ...route, stream: ask }
    ) as Route;
  });
}

function askingOf({ params, ...rest }: Question, signal: AbortSignal): Asking<unknown, unknown> {
  return {
    ...rest,
    signal,
    param: (name) => params[name] ?? '',
    get call(): never {
      throw new Error('a route that is relayed has no HTTP request');
    },
  };
}

function atNamed(relay: Relay, asked: Asked): Promise<unknown> {
  return relay.atHolder({ ...asked, deployment: asked.question.params.name ?? '' });
}

function operationOf({ controller }: Relay, { question }: Asked): ReturnType<Controller['operation']> {
  return controller.operation(question.params.id ?? '');
}

/** It follows the operation from controller to controller. Each begins with all its tasks, which does no harm. */
async function followOperation(relay: Relay, asked: Asked): Promise<void> {
  const { controller, tenancy } = relay;
  let ended = false;
  const send = async (event: OperationEvent): Promise<void> => {
    ended ||= event.kind === 'end';
    if (event.kind !== 'closing') await asked.send(event);
  };
  while (!ended && !asked.signal.aborted) {
    if (tenancy.stopped) return asked.send({ kind: 'closing' });
    const { id, deployment, state } = await operationOf(relay, asked);
    if (state !== 'running') return controller.watch(id, send, asked.signal);
    await relay.atHolder({ ...asked, deployment, send: send as Sink }).catch((error) => {
      if (!(error instanceof Vanished)) throw error;
    });
    if (!ended) await relay.pause();
  }
}

async function listDeployments(relay: Relay, asked: Asked): Promise<DeploymentSummary[]> {
  const { controller } = relay;
  const found = new Map<string, DeploymentSummary>();
  for (const deployment of await controller.world.store.deploymentNames()) {
    if (found.has(deployment)) continue;
    // Its controller answers for all that it has.
    const summaries = await relay.atHolder({ ...asked, deployment }).catch(async (error) => {
      if (!(error instanceof Stranded)) throw error;
      return recordOf(await controller.records(deployment)) ? [{ name: deployment, state: 'degraded' }] : [];
    });
    for (const summary of summaries as DeploymentSummary[]) found.set(summary.name, summary);
  }
  return [...found.values()].sort((a, b) => compareIds(a.name, b.name));
}

async function audit(relay: Relay, { question, send, signal }: Asked): Promise<Finding[]> {
  const { members, leases } = await relay.controller.world.store.leases.roll();
  const silent = new Set(leases.flatMap(({ holder, used, attended }) => (used && !attended ? [holder] : [])));
  const answers = members.map((member) =>
    relay.atMember(member, question, send, signal).catch((error) => {
      if (!(error instanceof Vanished)) throw error;
      silent.add(member.name);
      return [];
    }),
  );
  const findings = (await Promise.all(answers)).flat() as Finding[];
  const message = 'this controller does not answer, so its deployments were not looked at';
  for (const place of silent) findings.push({ kind: 'unreachable', location: 'controller', place, message });
  return [...new Map(findings.map((finding) => [canonical(finding), finding])).values()];
}

/** The command line is for this host, so it is made here, from the records. */
async function getShellCommand({ controller, tenancy }: Relay, { question }: Asked): Promise<string[]> {
  const { store, openProvider } = controller.world;
  const name = question.params.name ?? '';
  const ledger = await controller.records(name);
  const { location } = existing(ledger, name);
  const lease = await store.leases.find(name);
  const host = (await store.leases.members()).find((member) => member.name === lease?.holder)?.host;
  if (lease?.pinned && host !== tenancy.seat.host) {
    const why = `the machines of "${name}" are on the host of controller ${lease.holder}`;
    throw new BilletError('conflict', `cannot open a shell from here: ${why}; run it there, or use "billet exec"`);
  }
  return shellFor({ ledger, provider: () => openProvider(location, () => ({})) }, question.body as ShellRequest);
}
