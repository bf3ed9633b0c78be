// Routes about the controller itself.
import type { Controller } from '../../controller/controller.ts';
import type { ControllerInfo } from '../../model/api/requests.ts';
import { listenSettings } from '../schemas/requests.ts';
import type { Listener } from '../server/listener.ts';
import { type Route, route } from '../server/route.ts';

export function controllerRoutes(controller: Controller, listener: Listener, all: () => Route[]): Route[] {
  const { agent, store } = controller.env;
  const info = (): ControllerInfo => ({
    pid: process.pid,
    build: agent.build,
    url: listener.url,
    ...controller.leases?.summary(),
  });
  return [
    route({
      at: 'GET /health',
      name: 'getHealth',
      summary: 'Answer 200 if the controller can read its store, and 503 if not',
      access: 'anyone',
      response: 'Nothing',
      json: () => store.check().then(() => ({})),
    }),
    route({
      at: 'GET /metrics',
      name: 'getMetrics',
      summary: 'Prometheus metrics, of the deployments that this controller runs',
      access: 'viewer',
      text: async () => (await import('../metrics.ts')).metricsOf(controller),
    }),
    route({
      at: 'GET /openapi.json',
      name: 'getOpenApi',
      summary: 'This document',
      access: 'viewer',
      response: 'OpenApi',
      json: async () => (await import('../schemas/openapi.ts')).openApiOf(all(), agent.build.version),
    }),
    route({
      at: 'GET /controller',
      name: 'getController',
      summary: "Show the controller's version and address",
      access: 'viewer',
      response: 'Controller',
      json: info,
    }),
    route({
      at: 'PUT /controller/listener',
      name: 'listen',
      summary: 'Listen on TCP, from now on',
      access: 'local',
      body: listenSettings,
      response: 'Controller',
      json: ({ body }) => listener.set(body).then(info),
    }),
    route({
      at: 'DELETE /controller/listener',
      name: 'stopListening',
      summary: 'Turn TCP off',
      access: 'local',
      response: 'Controller',
      json: () => listener.set(undefined).then(info),
    }),
  ];
}
