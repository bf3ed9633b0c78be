// Wraps the routes so that every controller serves all deployments of the store.

import type { Controller, LeaseManager } from '../../controller/controller.ts';
import { Feed, type ShellRequest } from '../../controller/controller.ts';
import type { Finding } from '../../model/api/audit.ts';
import type { OperationEvent } from '../../model/api/operation.ts';
import type { DeploymentSummary } from '../../model/api/status.ts';
import { BilletError } from '../../model/errors.ts';
import { compareIds } from '../../model/names.ts';
import { canonical } from '../../model/value.ts';
import type { Bus } from '../../store/postgres/bus.ts';
import type { ApiRequest, Route } from '../server/route.ts';
import { followMembers, OWN_EVENTS } from './feed.ts';
import { PeerGone, type Sink } from './link.ts';
import { type Dispatch, type ForwardedRequest, type Handler, OwnerOffline, Relay } from './relay.ts';

type UnaddressedDispatch = Omit<Dispatch, 'deployment'>;
type Forwarder = (relay: Relay, dispatch: UnaddressedDispatch) => Promise<unknown>;

/**
 * How each route is forwarded, by its name. Other routes under /deployments/:name go to that deployment's controller,
 * and the rest are handled here.
 */
const FORWARDERS: Record<string, Forwarder> = {
  plan: (relay, dispatch) => sendToNamed(relay, { ...dispatch, needsLease: true, readOnly: true }),
  planRollback: (relay, dispatch) => sendToNamed(relay, { ...dispatch, readOnly: true }),
  deploy: (relay, dispatch) => sendToNamed(relay, { ...dispatch, needsLease: true }),
  cancel: async (relay, dispatch) =>
    relay.sendToOwner({ ...dispatch, needsLease: true, deployment: (await operationOf(relay, dispatch)).deployment }),
  followOperation,
  listDeployments,
  audit,
  getShellCommand,
};

/** `routesWith` makes the routes of a single controller, which this function wraps. */
export function relayedRoutes(
  controller: Controller,
  leaseManager: LeaseManager,
  bus: Bus,
  routesWith: (feed: Feed) => Route[],
): Route[] {
  const ownFeed = controller.newFeed();
  const handle: Handler = async (request, send, signal) => {
    if (request.route === OWN_EVENTS) return ownFeed.follow(undefined, send, signal);
    const route = routes.find(({ name }) => name === request.route);
    if (route && 'json' in route) return route.json(apiRequestOf(request, signal));
    if (route && 'stream' in route) return route.stream(apiRequestOf(request, signal), send, signal);
    throw new BilletError('conflict', `controller ${leaseManager.member.name} is too old for this request; upgrade it`);
  };
  const relay = new Relay(controller, leaseManager, bus, handle);
  const routes = routesWith(new Feed(controller.env, (feed) => followMembers(relay, feed)));
  // Readers get a reset when a lease is taken, since neither controller reported what happened in between. They get
  // another when the lease lapses, as in a database outage, since the last event may no longer be true.
  controller.onOpen((deployment) => {
    const reset = (): void => {
      if (deployment.exists) ownFeed.publish([{ kind: 'reset' }]);
    };
    reset();
    deployment.signal.addEventListener('abort', reset);
  });

  return routes.map((route) => {
    const forwarder = FORWARDERS[route.name] ?? (route.at.includes(' /deployments/:name') ? sendToNamed : undefined);
    if (!forwarder) return route;
    const forward = (
      { context, param: _, signal, ...rest }: ApiRequest<unknown, unknown>,
      send: Sink,
      until = signal,
    ) => {
      const request = { ...rest, route: route.name, params: context.req.param() };
      return forwarder(relay, { request, send, signal: until, readOnly: route.at.startsWith('GET') });
    };
    return (
      'json' in route
        ? { ...route, json: (request) => forward(request, async () => {}) }
        : { ...route, stream: forward }
    ) as Route;
  });
}

function apiRequestOf({ params, ...rest }: ForwardedRequest, signal: AbortSignal): ApiRequest<unknown, unknown> {
  return {
    ...rest,
    signal,
    param: (name) => params[name] ?? '',
    get context(): never {
      throw new Error('a route that is relayed has no HTTP request');
    },
  };
}

function sendToNamed(relay: Relay, dispatch: UnaddressedDispatch): Promise<unknown> {
  return relay.sendToOwner({ ...dispatch, deployment: dispatch.request.params.name ?? '' });
}

function operationOf({ controller }: Relay, { request }: UnaddressedDispatch): ReturnType<Controller['operation']> {
  return controller.operation(request.params.id ?? '');
}

/**
 * Follows an operation from controller to controller. Each controller first sends all tasks again, which is harmless.
 */
async function followOperation(relay: Relay, dispatch: UnaddressedDispatch): Promise<void> {
  const { controller, leaseManager } = relay;
  let ended = false;
  const send = async (event: OperationEvent): Promise<void> => {
    ended ||= event.kind === 'end';
    if (event.kind !== 'closing') await dispatch.send(event);
  };
  while (!ended && !dispatch.signal.aborted) {
    if (leaseManager.stopped) return dispatch.send({ kind: 'closing' });
    const { id, deployment, state } = await operationOf(relay, dispatch);
    if (state !== 'running') return controller.watchOperation(id, send, dispatch.signal);
    await relay.sendToOwner({ ...dispatch, deployment, send: send as Sink }).catch((error) => {
      if (!(error instanceof PeerGone)) throw error;
    });
    if (!ended) await relay.pause();
  }
}

async function listDeployments(relay: Relay, dispatch: UnaddressedDispatch): Promise<DeploymentSummary[]> {
  const { controller } = relay;
  const found = new Map<string, DeploymentSummary>();
  for (const deployment of await controller.env.store.deploymentNames()) {
    if (found.has(deployment)) continue;
    // One controller's reply lists all of that controller's deployments.
    const summaries = await relay.sendToOwner({ ...dispatch, deployment }).catch(async (error) => {
      if (!(error instanceof OwnerOffline)) throw error;
      return (await controller.settingsInStore(deployment)) ? [{ name: deployment, state: 'degraded' }] : [];
    });
    for (const summary of summaries as DeploymentSummary[]) found.set(summary.name, summary);
  }
  return [...found.values()].sort((a, b) => compareIds(a.name, b.name));
}

async function audit(relay: Relay, { request, send, signal }: UnaddressedDispatch): Promise<Finding[]> {
  const { members, leases } = await relay.controller.env.store.leases.membership();
  const silent = new Set(leases.filter(({ used, holderAlive }) => used && !holderAlive).map(({ holder }) => holder));
  const replies = members.map((member) =>
    relay.sendToMember(member, request, send, signal).catch((error) => {
      if (!(error instanceof PeerGone)) throw error;
      silent.add(member.name);
      return [];
    }),
  );
  const findings = (await Promise.all(replies)).flat() as Finding[];
  const message = 'this controller does not answer, so its deployments were not looked at';
  for (const place of silent) findings.push({ kind: 'unreachable', location: 'controller', place, message });
  return [...new Map(findings.map((finding) => [canonical(finding), finding])).values()];
}

/** Builds the shell command here, from the records, since the command will run on this host. */
async function getShellCommand(
  { controller, leaseManager }: Relay,
  { request }: UnaddressedDispatch,
): Promise<string[]> {
  const { store } = controller.env;
  const name = request.params.name ?? '';
  const lease = await store.leases.find(name);
  const host = (await store.leases.members()).find((member) => member.name === lease?.holder)?.host;
  if (lease?.pinned && host !== leaseManager.member.host) {
    const why = `the machines of "${name}" are on the host of controller ${lease.holder}`;
    throw new BilletError('conflict', `cannot open a shell from here: ${why}; run it there, or use "billet exec"`);
  }
  return controller.shellCommandFromHere(name, request.body as ShellRequest);
}
