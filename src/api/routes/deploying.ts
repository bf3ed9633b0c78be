// Routes that take a blueprint and its files to a plan or a deploy.

import { deploy, settingsOf } from '../../controller/commands/deploy.ts';
import { preview } from '../../controller/commands/plan.ts';
import type { Controller } from '../../controller/controller.ts';
import type { Deployment } from '../../controller/deployment.ts';
import { offer, offerForDeploy } from '../../controller/location/credentials.ts';
import { recordOf } from '../../controller/views/records.ts';
import type { DeployRequest, Settings } from '../../model/api/requests.ts';
import { BilletError } from '../../model/errors.ts';
import { checkRemotePaths } from '../blueprints/remote-paths.ts';
import { deployRequest, hashList, readRequest } from '../schemas/requests.ts';
import { bytesOf, forwardCredentials } from '../server/context.ts';
import { type ApiRequest, type Route, route } from '../server/route.ts';

/** A blueprint can be large, since it holds its templates and a list of all its files. */
const BLUEPRINT_LIMIT = 64 << 20;
const FILE_LIMIT = 16 * 2 ** 30;

export function deployingRoutes(controller: Controller, recipes: string): Route[] {
  const { world } = controller;

  const prepare = async (
    request: ApiRequest<DeployRequest, unknown>,
    forward = offer,
  ): Promise<[Deployment, DeployRequest]> => {
    const { blueprint: sent } = request.body;
    if (sent.name !== request.param('name'))
      throw new BilletError('invalid', `the blueprint is for "${sent.name}", and the path names another deployment`);
    const place = controller.place(sent.name);
    const blueprint = request.local ? sent : await checkRemotePaths(sent, place.ledger);
    // Credentials are picked for the location on record, if there is one, since a deployment cannot move.
    const { location } = recordOf(place.ledger) ?? blueprint;
    return [
      await forwardCredentials(request, place, location, forward),
      { ...request.body, blueprint, by: request.caller.name },
    ];
  };

  const recall = async (name: string): Promise<Settings | undefined> => {
    const records = await controller.records(name);
    return recordOf(records) && settingsOf(records, name);
  };

  return [
    route({
      at: 'POST /blueprints/read',
      name: 'readBlueprint',
      summary: "Read a blueprint's text, into what a plan or a deploy takes",
      access: 'operator',
      body: readRequest,
      response: 'Reading',
      json: async ({ body }) =>
        (await import('../blueprints/inline-blueprint.ts')).readInlineBlueprint(world, recipes, body, recall),
    }),
    route({
      at: 'POST /blobs/missing',
      name: 'listMissingFiles',
      summary: 'Say which of these files, by SHA-256, are still to be uploaded',
      access: 'operator',
      body: hashList,
      limit: BLUEPRINT_LIMIT,
      response: 'Texts',
      json: ({ body }) => world.store.blobs.missing(body.hashes, world.clock.now()),
    }),
    route({
      at: 'PUT /blobs/:sha256',
      name: 'uploadFile',
      summary: 'Upload a file that a blueprint names',
      access: 'operator',
      body: 'bytes',
      response: 'Nothing',
      async json({ context, param }) {
        await world.store.blobs.put(param('sha256'), bytesOf(context.env.incoming, FILE_LIMIT), world.clock.now());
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
      json: async (request) => preview(...(await prepare(request))),
    }),
    route({
      at: 'POST /deployments/:name/deploy',
      name: 'deploy',
      summary: 'Make a deployment match a blueprint',
      access: 'operator',
      body: deployRequest,
      limit: BLUEPRINT_LIMIT,
      response: 'StartedOrQuestion',
      json: async (request) => deploy(...(await prepare(request, offerForDeploy))),
    }),
  ];
}
