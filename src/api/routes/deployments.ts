// Looking at deployments.
import * as z from 'zod';
import { audit } from '../../controller/audit.ts';
import type { Controller } from '../../controller/controller.ts';
import { settingsOf } from '../../controller/deploy.ts';
import { applicationDetail, unitDetail } from '../../controller/details.ts';
import { borrowersIn } from '../../controller/lending.ts';
import { readLogs } from '../../controller/logs.ts';
import { historyOf } from '../../controller/revisions.ts';
import { showSecret } from '../../controller/secrets.ts';
import { shellFor } from '../../controller/shell.ts';
import { readMetrics, statusOf } from '../../controller/status.ts';
import { logQuery, shellRequest } from '../schemas/requests.ts';
import { lend, named } from '../server/context.ts';
import { type Route, route } from '../server/route.ts';

export function deploymentRoutes(controller: Controller): Route[] {
  return [
    route({
      at: 'GET /deployments',
      name: 'listDeployments',
      summary: 'List the deployments',
      access: 'viewer',
      answer: 'Deployments',
      json: () => controller.list(),
    }),
    route({
      at: 'GET /deployments/:name',
      name: 'getStatus',
      summary: "Show a deployment's machines, units and relations",
      access: 'viewer',
      query: z.object({ metrics: z.stringbool().default(true).describe('"false" waits for no agent') }),
      answer: 'Status',
      async json(asking) {
        const deployment = await named(controller, asking);
        return statusOf(deployment, asking.query.metrics ? await readMetrics(deployment) : {});
      },
    }),
    route({
      at: 'GET /deployments/:name/applications/:application',
      name: 'getApplication',
      summary: "Show an application's units and actions",
      access: 'viewer',
      answer: 'Application',
      json: async (asking) => applicationDetail(await named(controller, asking), asking.param('application')),
    }),
    route({
      at: 'GET /deployments/:name/units/:application/:number',
      name: 'getUnit',
      summary: "Show a unit's processes, probes and recent metrics",
      access: 'viewer',
      answer: 'UnitDetail',
      json: async (asking) =>
        unitDetail(await named(controller, asking), `${asking.param('application')}/${asking.param('number')}`),
    }),
    route({
      at: 'GET /deployments/:name/logs',
      name: 'getLogs',
      summary: "Read or follow units' logs",
      access: 'viewer',
      query: logQuery,
      answer: 'LogLines',
      type: 'application/x-ndjson',
      async stream(asking, send, signal) {
        const { target, ...rest } = asking.query;
        const request = { ...rest, targets: target ? [target] : [] };
        for await (const piece of readLogs(await named(controller, asking), request, signal)) await send(piece);
      },
    }),
    route({
      at: 'GET /deployments/:name/revisions',
      name: 'listRevisions',
      summary: "List a deployment's revisions",
      access: 'viewer',
      answer: 'Revisions',
      json: async (asking) => historyOf((await named(controller, asking)).ledger, asking.param('name')),
    }),
    route({
      at: 'GET /deployments/:name/settings',
      name: 'getSettings',
      summary: 'Show the location and the inputs that a deployment keeps for its next deploy',
      access: 'operator',
      answer: 'Settings',
      json: async (asking) => settingsOf((await named(controller, asking)).ledger, asking.param('name')),
    }),
    route({
      at: 'GET /deployments/:name/secrets/:secret',
      name: 'getSecret',
      summary: "Show a secret input's value",
      access: 'operator',
      answer: 'Secret',
      async json(asking) {
        const { ledger, world } = await named(controller, asking);
        return { value: showSecret(ledger, world.vault, asking.param('secret')) };
      },
    }),
    route({
      at: 'POST /deployments/:name/shell',
      name: 'getShellCommand',
      summary: "Give the command line that opens a shell on a machine, from the controller's host",
      access: 'local',
      body: shellRequest,
      answer: 'Texts',
      json: async (asking) => shellFor(await named(controller, asking), asking.body),
    }),
    route({
      at: 'GET /audit',
      name: 'audit',
      summary: 'Compare the locations with the records',
      access: 'viewer',
      answer: 'Findings',
      async json(asking) {
        const loans = controller
          .places()
          .flatMap((place) => [...borrowersIn(place).values()].map(({ location }) => lend(asking, place, location)));
        await Promise.all(loans);
        return audit(controller, asking.signal);
      },
    }),
  ];
}
