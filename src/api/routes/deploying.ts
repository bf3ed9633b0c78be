// From a blueprint and its files to a plan, or a deploy.
import type { Controller } from '../../controller/controller.ts';
import { deploy, settingsOf } from '../../controller/deploy.ts';
import type { Deployment } from '../../controller/deployment.ts';
import { offer, offerForDeploy } from '../../controller/lending.ts';
import { recordOf } from '../../controller/lookup.ts';
import { preview } from '../../controller/preview.ts';
import type { DeployRequest, Settings } from '../../model/api/requests.ts';
import { BilletError } from '../../model/errors.ts';
import { checkRemotePaths } from '../blueprints/remote-paths.ts';
import { deployRequest, hashList, readRequest } from '../schemas/requests.ts';
import { bytesOf, lend } from '../server/context.ts';
import { type Asking, type Route, route } from '../server/route.ts';

/** A blueprint holds its templates, and a list of all its files. */
const BLUEPRINT_LIMIT = 64 << 20;
const FILE_LIMIT = 16 * 2 ** 30;

export function deployingRoutes(controller: Controller, recipes: string): Route[] {
  const { world } = controller;

  const prepare = async (
    asking: Asking<DeployRequest, unknown>,
    hand = offer,
  ): Promise<[Deployment, DeployRequest]> => {
    const { blueprint: sent } = asking.body;
    if (sent.name !== asking.param('name'))
      throw new BilletError('invalid', `the blueprint is for "${sent.name}", and the path names another deployment`);
    const place = controller.place(sent.name);
    const blueprint = asking.local ? sent : await checkRemotePaths(sent, place.ledger);
    // A deployment cannot move, so what is for another kind of location is of no use to it.
    const { location } = recordOf(place.ledger) ?? blueprint;
    return [await lend(asking, place, location, hand), { ...asking.body, blueprint, by: asking.caller.name }];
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
      answer: 'Reading',
      json: async ({ body }) =>
        (await import('../blueprints/inline-blueprint.ts')).readPasted(world, recipes, body, recall),
    }),
    route({
      at: 'POST /blobs/missing',
      name: 'listMissingFiles',
      summary: 'Say which of these files, by SHA-256, are still to be uploaded',
      access: 'operator',
      body: hashList,
      limit: BLUEPRINT_LIMIT,
      answer: 'Texts',
      json: ({ body }) => world.store.blobs.missing(body.hashes, world.clock.now()),
    }),
    route({
      at: 'PUT /blobs/:sha256',
      name: 'uploadFile',
      summary: 'Upload a file that a blueprint names',
      access: 'operator',
      body: 'bytes',
      answer: 'Nothing',
      async json({ call, param }) {
        await world.store.blobs.put(param('sha256'), bytesOf(call.env.incoming, FILE_LIMIT), world.clock.now());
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
      answer: 'Plan',
      json: async (asking) => preview(...(await prepare(asking))),
    }),
    route({
      at: 'POST /deployments/:name/deploy',
      name: 'deploy',
      summary: 'Make a deployment match a blueprint',
      access: 'operator',
      body: deployRequest,
      limit: BLUEPRINT_LIMIT,
      answer: 'StartedOrQuestion',
      json: async (asking) => deploy(...(await prepare(asking, offerForDeploy))),
    }),
  ];
}
