// Routes that read deployments.
import * as z from 'zod';
import type { Controller } from '../../controller/controller.ts';
import { logQuery, shellRequest } from '../schemas/requests.ts';
import { deploymentOf, isForwarding } from '../server/context.ts';
import { type Route, route } from '../server/route.ts';

export function deploymentRoutes(controller: Controller): Route[] {
  return [
    route({
      at: 'GET /deployments',
      name: 'listDeployments',
      summary: 'List the deployments',
      access: 'viewer',
      response: 'Deployments',
      json: () => controller.list(),
    }),
    route({
      at: 'GET /deployments/:name',
      name: 'getStatus',
      summary: "Show a deployment's machines, units and relations",
      access: 'viewer',
      query: z.object({ metrics: z.stringbool().default(true).describe('"false" waits for no agent') }),
      response: 'Status',
      async json(request) {
        const deployment = await deploymentOf(controller, request);
        return request.query.metrics ? deployment.statusWithMetrics() : deployment.status();
      },
    }),
    route({
      at: 'GET /deployments/:name/applications/:application',
      name: 'getApplication',
      summary: "Show an application's units and actions",
      access: 'viewer',
      response: 'Application',
      json: async (request) => (await deploymentOf(controller, request)).application(request.param('application')),
    }),
    route({
      at: 'GET /deployments/:name/units/:application/:number',
      name: 'getUnit',
      summary: "Show a unit's processes, probes and recent metrics",
      access: 'viewer',
      response: 'UnitDetail',
      json: async (request) =>
        (await deploymentOf(controller, request)).unit(`${request.param('application')}/${request.param('number')}`),
    }),
    route({
      at: 'GET /deployments/:name/logs',
      name: 'getLogs',
      summary: "Read or follow units' logs",
      access: 'viewer',
      query: logQuery,
      response: 'LogLines',
      type: 'application/x-ndjson',
      async stream(request, send, signal) {
        const { target, ...rest } = request.query;
        const query = { ...rest, targets: target ? [target] : [] };
        for await (const piece of (await deploymentOf(controller, request)).logs(query, signal)) await send(piece);
      },
    }),
    route({
      at: 'GET /deployments/:name/revisions',
      name: 'listRevisions',
      summary: "List a deployment's revisions",
      access: 'viewer',
      response: 'Revisions',
      json: async (request) => (await deploymentOf(controller, request)).history(),
    }),
    route({
      at: 'GET /deployments/:name/settings',
      name: 'getSettings',
      summary: 'Show the location, the inputs and the sources that a deployment keeps for its next deploy',
      access: 'operator',
      response: 'Settings',
      json: async (request) => (await deploymentOf(controller, request)).settings(),
    }),
    route({
      at: 'GET /deployments/:name/secrets/:secret',
      name: 'getSecret',
      summary: "Show a secret input's value",
      access: 'operator',
      response: 'Secret',
      async json(request) {
        const deployment = await deploymentOf(controller, request);
        return { value: deployment.secret(request.param('secret')) };
      },
    }),
    route({
      at: 'POST /deployments/:name/shell',
      name: 'getShellCommand',
      summary: "Give the command line that opens a shell on a machine, from the controller's host",
      access: 'local',
      body: shellRequest,
      response: 'Texts',
      json: async (request) => (await deploymentOf(controller, request)).shellCommand(request.body),
    }),
    route({
      at: 'GET /locations',
      name: 'listLocations',
      summary: "List the locations in use, so that a client sends only those clouds' credentials",
      access: 'operator',
      query: z.object({ deployment: z.string().optional().describe("Only this deployment's") }),
      response: 'Locations',
      json: ({ query }) => controller.env.store.locations(query.deployment),
    }),
    route({
      at: 'GET /audit',
      name: 'audit',
      summary: 'Compare the locations with the records',
      access: 'viewer',
      response: 'Findings',
      async json(request) {
        if (isForwarding(request))
          await Promise.all(controller.opened().map((each) => each.forwardCredentialsForAudit(request.credentials)));
        await Promise.all(controller.opened().map(({ contacted }) => contacted));
        return controller.audit(request.signal);
      },
    }),
  ];
}
