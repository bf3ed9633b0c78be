// Routes that change a deployment. They record an operation, and respond before it is carried out.

import type { Controller, Deployment } from '../../controller/controller.ts';
import * as requests from '../schemas/requests.ts';
import { deploymentOf } from '../server/context.ts';
import { type ApiRequest, type Route, route } from '../server/route.ts';

export function changeRoutes(controller: Controller): Route[] {
  const handler =
    <Body, Result>(change: (deployment: Deployment, body: Body & { by: string }) => Promise<Result>) =>
    async (request: ApiRequest<Body, unknown>): Promise<Result> =>
      change(await deploymentOf(controller, request), { ...request.body, by: request.caller.name });

  return [
    route({
      at: 'POST /deployments/:name/edit',
      name: 'edit',
      summary: 'Add or remove units, scale, or remove an application or a machine',
      access: 'operator',
      body: requests.editRequest,
      response: 'StartedOrQuestion',
      json: handler((deployment, body) => deployment.edit(body)),
    }),
    route({
      at: 'POST /deployments/:name/services',
      name: 'switchServices',
      summary: 'Stop, start or restart services',
      access: 'operator',
      body: requests.servicesRequest,
      response: 'Started',
      json: handler((deployment, body) => deployment.switchServices(body)),
    }),
    route({
      at: 'POST /deployments/:name/jobs',
      name: 'startJob',
      summary: 'Run an action or a command on units',
      access: 'operator',
      body: requests.jobRequest,
      response: 'Started',
      json: handler((deployment, body) => deployment.startJob(body)),
    }),
    route({
      at: 'POST /deployments/:name/rollback/plan',
      name: 'planRollback',
      summary: 'Show what a rollback would change',
      access: 'operator',
      body: requests.rollbackRequest,
      response: 'RollbackPlan',
      json: handler((deployment, body) => deployment.planRollback(body)),
    }),
    route({
      at: 'POST /deployments/:name/rollback',
      name: 'rollback',
      summary: 'Go back to an earlier revision',
      access: 'operator',
      body: requests.rollbackRequest,
      response: 'StartedOrQuestion',
      json: handler((deployment, body) => deployment.rollback(body)),
    }),
    route({
      at: 'POST /deployments/:name/pause',
      name: 'pause',
      summary: 'Hold rollouts, repair, healing, scaling and deploys',
      access: 'operator',
      response: 'Nothing',
      json: handler((deployment, { by }) => deployment.pause(by).then(() => ({}))),
    }),
    route({
      at: 'POST /deployments/:name/resume',
      name: 'resume',
      summary: 'End a pause',
      access: 'operator',
      response: 'Started',
      json: handler((deployment, { by }) => deployment.resume(by)),
    }),
    route({
      at: 'POST /deployments/:name/destroy',
      name: 'destroy',
      summary: 'Stop everything, and release every machine',
      access: 'operator',
      body: requests.destroyRequest,
      response: 'StartedOrQuestion',
      json: handler((deployment, body) => deployment.destroy(body)),
    }),
  ];
}
