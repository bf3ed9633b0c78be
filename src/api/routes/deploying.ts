// Routes that take a blueprint and its files to a plan or a deploy.

import type { Controller, Deployment } from '../../controller/controller.ts';
import type { DeployRequest, Settings } from '../../model/api/requests.ts';
import { BilletError } from '../../model/errors.ts';
import { checkRemotePaths } from '../blueprints/remote-paths.ts';
import { deployRequest, hashList, readRequest } from '../schemas/requests.ts';
import { bytesOf } from '../server/context.ts';
import { type ApiRequest, type Route, route } from '../server/route.ts';

/** A blueprint can be large, since it holds its templates and a list of all its files. */
const BLUEPRINT_LIMIT = 64 << 20;
const FILE_LIMIT = 16 * 2 ** 30;

export function deployingRoutes(controller: Controller, recipes: string): Route[] {
  const { env } = controller;

  /** Checks the request, forwards its credentials, and calls `act` with a deployment that may be new. */
  const prepared = <Result>(
    purpose: 'plan' | 'deploy',
    request: ApiRequest<DeployRequest, unknown>,
    act: (deployment: Deployment, request: DeployRequest) => Promise<Result>,
  ): Promise<Result> => {
    const { blueprint: sent } = request.body;
    if (sent.name !== request.param('name'))
      throw new BilletError('invalid', `the blueprint is for "${sent.name}", and the path names another deployment`);
    return controller.withDeployment(sent.name, async (deployment) => {
      const blueprint = request.local ? sent : await checkRemotePaths(sent, deployment.blueprint());
      await deployment.forwardCredentialsFor(purpose, blueprint.location, request.credentials);
      await deployment.contacted;
      return act(deployment, { ...request.body, blueprint, by: request.caller.name });
    });
  };
  const recall = (name: string): Promise<Settings | undefined> => controller.settingsInStore(name);

  return [
    route({
      at: 'POST /blueprints/read',
      name: 'readBlueprint',
      summary: "Read a blueprint's text, into what a plan or a deploy takes",
      access: 'operator',
      body: readRequest,
      response: 'Reading',
      json: async ({ body }) =>
        (await import('../blueprints/inline-blueprint.ts')).readInlineBlueprint(env, recipes, body, recall),
    }),
    route({
      at: 'POST /blobs/missing',
      name: 'listMissingFiles',
      summary: 'Say which of these files, by SHA-256, are still to be uploaded',
      access: 'operator',
      body: hashList,
      limit: BLUEPRINT_LIMIT,
      response: 'Texts',
      json: ({ body }) => env.store.blobs.missing(body.hashes, env.clock.now()),
    }),
    route({
      at: 'PUT /blobs/:sha256',
      name: 'uploadFile',
      summary: 'Upload a file that a blueprint names',
      access: 'operator',
      body: 'bytes',
      response: 'Nothing',
      async json({ context, param }) {
        await env.store.blobs.put(param('sha256'), bytesOf(context.env.incoming, FILE_LIMIT), env.clock.now());
        return {};
      },
    }),
    route({
      at: 'POST /deployments/:name/plan',
      name: 'plan',
      summary: 'Show what a deploy would change',
      access: 'operator',
      body: deployRequest,
      limit: BLUEPRINT_LIMIT,
      response: 'Plan',
      json: async (request) => prepared('plan', request, (deployment, body) => deployment.plan(body)),
    }),
    route({
      at: 'POST /deployments/:name/deploy',
      name: 'deploy',
      summary: 'Make a deployment match a blueprint',
      access: 'operator',
      body: deployRequest,
      limit: BLUEPRINT_LIMIT,
      response: 'StartedOrQuestion',
      json: async (request) => prepared('deploy', request, (deployment, body) => deployment.deploy(body)),
    }),
  ];
}
