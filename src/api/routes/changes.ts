// Changing a live deployment. Each of these records an operation, and answers before it is carried out.
import type { Controller } from '../../controller/controller.ts';
import type { Deployment } from '../../controller/deployment.ts';
import { destroy } from '../../controller/destroy.ts';
import { edit } from '../../controller/edit.ts';
import { pause, resume } from '../../controller/pause.ts';
import { rollback } from '../../controller/revisions.ts';
import { switchServices } from '../../controller/services.ts';
import * as requests from '../schemas/requests.ts';
import { named } from '../server/context.ts';
import { type Asking, type Route, route } from '../server/route.ts';

export function changeRoutes(controller: Controller): Route[] {
  const asked =
    <Body, Result>(change: (deployment: Deployment, request: Body & { by: string }) => Promise<Result>) =>
    async (asking: Asking<Body, unknown>): Promise<Result> =>
      change(await named(controller, asking), { ...asking.body, by: asking.caller.name });

  return [
    route({
      at: 'POST /deployments/:name/edit',
      name: 'edit',
      summary: 'Add or remove units, scale, or remove an application or a machine',
      access: 'operator',
      body: requests.editRequest,
      answer: 'StartedOrQuestion',
      json: asked(edit),
    }),
    route({
      at: 'POST /deployments/:name/services',
      name: 'switchServices',
      summary: 'Stop, start or restart services',
      access: 'operator',
      body: requests.servicesRequest,
      answer: 'Started',
      json: asked(switchServices),
    }),
    route({
      at: 'POST /deployments/:name/jobs',
      name: 'startJob',
      summary: 'Run an action or a command on units',
      access: 'operator',
      body: requests.jobRequest,
      answer: 'Started',
      json: asked(({ jobs }, request) => jobs.start(request)),
    }),
    route({
      at: 'POST /deployments/:name/rollback',
      name: 'rollback',
      summary: 'Go back to an earlier revision',
      access: 'operator',
      body: requests.rollbackRequest,
      answer: 'StartedOrQuestion',
      json: asked(rollback),
    }),
    route({
      at: 'POST /deployments/:name/pause',
      name: 'pause',
      summary: 'Hold rollouts, repair, healing, scaling and deploys',
      access: 'operator',
      answer: 'Nothing',
      json: asked((deployment, { by }) => pause(deployment, by).then(() => ({}))),
    }),
    route({
      at: 'POST /deployments/:name/resume',
      name: 'resume',
      summary: 'End a pause',
      access: 'operator',
      answer: 'Started',
      json: asked((deployment, { by }) => resume(deployment, by)),
    }),
    route({
      at: 'POST /deployments/:name/destroy',
      name: 'destroy',
      summary: 'Stop everything, and release every machine',
      access: 'operator',
      body: requests.destroyRequest,
      answer: 'StartedOrQuestion',
      json: asked(destroy),
    }),
  ];
}
