// Routes that read deployments.
import * as z from 'zod';
import { applicationDetail, unitDetail } from '../../controller/agents/inspect.ts';
import { readLogs } from '../../controller/agents/logs.ts';
import { settingsOf } from '../../controller/commands/deploy.ts';
import { historyOf } from '../../controller/commands/rollback.ts';
import { shellFor } from '../../controller/commands/shell.ts';
import type { Controller } from '../../controller/controller.ts';
import { borrowersIn } from '../../controller/location/credentials.ts';
import { audit } from '../../controller/provisioning/audit.ts';
import { showSecret } from '../../controller/views/secrets.ts';
import { readMetrics, statusOf } from '../../controller/views/status.ts';
import { logQuery, shellRequest } from '../schemas/requests.ts';
import { deploymentOf, forwardCredentials } from '../server/context.ts';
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
        return statusOf(deployment, request.query.metrics ? await readMetrics(deployment) : {});
      },
    }),
    route({
      at: 'GET /deployments/:name/applications/:application',
      name: 'getApplication',
      summary: "Show an application's units and actions",
      access: 'viewer',
      response: 'Application',
      json: async (request) => applicationDetail(await deploymentOf(controller, request), request.param('application')),
    }),
    route({
      at: 'GET /deployments/:name/units/:application/:number',
      name: 'getUnit',
      summary: "Show a unit's processes, probes and recent metrics",
      access: 'viewer',
      response: 'UnitDetail',
      json: async (request) =>
        unitDetail(
          await deploymentOf(controller, request),
          `${request.param('application')}/${request.param('number')}`,
        ),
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
        for await (const piece of readLogs(await deploymentOf(controller, request), query, signal)) await send(piece);
      },
    }),
    route({
      at: 'GET /deployments/:name/revisions',
      name: 'listRevisions',
      summary: "List a deployment's revisions",
      access: 'viewer',
      response: 'Revisions',
      json: async (request) => historyOf((await deploymentOf(controller, request)).ledger, request.param('name')),
    }),
    route({
      at: 'GET /deployments/:name/settings',
      name: 'getSettings',
      summary: 'Show the location and the inputs that a deployment keeps for its next deploy',
      access: 'operator',
      response: 'Settings',
      json: async (request) => settingsOf((await deploymentOf(controller, request)).ledger, request.param('name')),
    }),
    route({
      at: 'GET /deployments/:name/secrets/:secret',
      name: 'getSecret',
      summary: "Show a secret input's value",
      access: 'operator',
      response: 'Secret',
      async json(request) {
        const { ledger, world } = await deploymentOf(controller, request);
        return { value: showSecret(ledger, world.vault, request.param('secret')) };
      },
    }),
    route({
      at: 'POST /deployments/:name/shell',
      name: 'getShellCommand',
      summary: "Give the command line that opens a shell on a machine, from the controller's host",
      access: 'local',
      body: shellRequest,
      response: 'Texts',
      json: async (request) => shellFor(await deploymentOf(controller, request), request.body),
    }),
    route({
      at: 'GET /audit',
      name: 'audit',
      summary: 'Compare the locations with the records',
      access: 'viewer',
      response: 'Findings',
      async json(request) {
        const forwarded = controller
          .places()
          .flatMap((place) =>
            [...borrowersIn(place).values()].map(({ location }) => forwardCredentials(request, place, location)),
          );
        await Promise.all(forwarded);
        return audit(controller, request.signal);
      },
    }),
  ];
}
