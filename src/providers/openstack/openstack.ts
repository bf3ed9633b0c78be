// The `openstack` location: machines from an OpenStack project.
import type { Location } from '../../model/blueprint/blueprint.ts';
import type { Cloud, OpenCloud } from '../common/cloud/cloud.ts';
import { openCloud } from '../common/cloud/cloud-provider.ts';
import type { ProviderContext } from '../location-type.ts';
import type { InventoryEntry, Provider } from '../provider.ts';
import { Api } from './client/api.ts';
import { readConfig } from './client/config.ts';
import { allowSsh, deleteGroups, exposePorts } from './groups.ts';
import { ADDRESS, GROUP, inProject, KEY_PAIR, PORT, SERVER, type Server, tagsOf, tokenIn, tokenOn } from './objects.ts';
import { launch, observe, release } from './servers.ts';

function found(token: string | undefined, id: string): InventoryEntry[] {
  return token ? [{ token, id }] : [];
}

async function list(api: Api, store: string): ReturnType<Cloud['list']> {
  const [tags] = tagsOf({ store, token: '' });
  const servers = await api.list<Server>(SERVER, { tags });
  const keys = await api.list<{ keypair: { name: string } }>(KEY_PAIR);
  const auxiliary = keys.flatMap(({ keypair: { name } }) => found(tokenIn(name, store), `${KEY_PAIR.noun} ${name}`));
  for (const kind of [PORT, ADDRESS, GROUP])
    for (const { id, description } of await inProject(api, kind))
      auxiliary.push(...found(tokenIn(description ?? '', store), `${kind.noun} ${id}`));
  return { resources: servers.flatMap((server) => found(tokenOn(server, store), server.id)), auxiliary };
}

export const connectOpenStack: OpenCloud = (location, credentials) => {
  const config = readConfig(location, credentials);
  const api = (signal: AbortSignal): Api => new Api(config, signal);
  return {
    user: 'debian',
    // A project's id is unique among clouds, and unlike its name and the cloud's URL, it never changes.
    async account(signal) {
      const { project, region } = await api(signal).session();
      return `the OpenStack project ${project}${region && ` in ${region}`}`;
    },
    launch: (request, signal) => launch(api(signal), location, request),
    observe: (request, id, signal) => observe(api(signal), request, id),
    exposePorts: (request, ports, signal) => exposePorts(api(signal), request, ports),
    allowSsh: (request, sshFrom, signal) => allowSsh(api(signal), request, sshFrom),
    release: (request, signal) => release(api(signal), request),
    releaseSharedResources: (request, signal) => deleteGroups(api(signal), request),
    list: (store, signal) => list(api(signal), store),
  };
};

export function openOpenStack(location: Location, context: ProviderContext): Provider {
  return openCloud(location, context, connectOpenStack);
}
