// Puts the routes, the authenticators and the listeners together.
import { createServer, type Server } from 'node:http';
import { join } from 'node:path';
import type { Controller, Feed } from '../controller/controller.ts';
import type { Bus } from '../store/postgres/bus.ts';
import { relayedRoutes } from './relay/routes.ts';
import { accessRoutes } from './routes/access.ts';
import { changeRoutes } from './routes/changes.ts';
import { controllerRoutes } from './routes/controller.ts';
import { deployingRoutes } from './routes/deploying.ts';
import { deploymentRoutes } from './routes/deployments.ts';
import { operationRoutes } from './routes/operations.ts';
import { serve } from './server/app.ts';
import { socketAuthenticator } from './server/auth.ts';
import { Listener } from './server/listener.ts';
import type { Route } from './server/route.ts';

/** Listens on TCP if an earlier run was told to, and returns the server for the unix socket. */
export async function startApi(
  controller: Controller,
  bus: Bus | undefined,
  paths: { directory: string; recipes: string },
): Promise<Server> {
  const { env, leases: leaseManager } = controller;
  const listener: Listener = new Listener(join(paths.directory, 'listener.json'), env, (authenticator) =>
    requestListenerFor(authenticator),
  );
  const routesWith = (feed: Feed): Route[] => [
    ...deploymentRoutes(controller),
    ...deployingRoutes(controller, paths.recipes),
    ...changeRoutes(controller),
    ...operationRoutes(controller, feed),
    ...accessRoutes(env, listener),
    ...controllerRoutes(controller, listener, () => routes),
  ];
  const routes =
    leaseManager && bus ? relayedRoutes(controller, leaseManager, bus, routesWith) : routesWith(controller.newFeed());
  const requestListenerFor = serve(routes, env);
  await listener.resume();
  return createServer({ requestTimeout: 0 }, requestListenerFor(socketAuthenticator()));
}
