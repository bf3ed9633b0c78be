import { join } from 'node:path';
import { BilletError } from '../model/errors.ts';
import { own } from '../model/value.ts';
import { controllerFolder } from '../system/home/home.ts';
import type { OpenCloud, Sealer } from './cloud/cloud.ts';
import { CloudProvider } from './cloud/cloud-provider.ts';
import { Logins } from './cloud/logins.ts';
import { LocalProvider, type LocalSettings } from './local/local.ts';
import { withContainers } from './lxd/containers.ts';
import { openLxd } from './lxd/lxd.ts';
import type { OpenProvider } from './provider.ts';
import { Connections } from './ssh/connections.ts';
import type { Keyring } from './ssh/shared-logins.ts';
import { SshProvider } from './ssh/ssh.ts';

/** Opens the provider that a location's `type` names. */
export function providers(local: LocalSettings, sealer: Sealer, keyring?: Keyring): OpenProvider {
  const connections = new Connections(join(controllerFolder(local.home), 'ssh'), keyring);
  const logins = new Logins(connections, sealer);
  // A cloud's client is loaded only by a controller that uses it.
  const cloud =
    (load: () => Promise<OpenCloud>): OpenProvider =>
    (location, credentials) =>
      withContainers(new CloudProvider(location, credentials, logins, load), location);
  const byType: Record<string, OpenProvider> = {
    local: () => new LocalProvider(local),
    lxd: (location, credentials) => withContainers(openLxd(location, credentials), location),
    ssh: (location, credentials) => withContainers(new SshProvider(location, connections, credentials), location),
    ec2: cloud(async () => (await import('./ec2/ec2.ts')).openEc2),
    openstack: cloud(async () => (await import('./openstack/openstack.ts')).openOpenStack),
  };
  return (location, credentials) => {
    const open = own(byType, location.type);
    if (open) return open(location, credentials);
    const known = Object.keys(byType).join(', ');
    throw new BilletError('invalid', `cannot use the location "${location.type}": this billet supports only ${known}`);
  };
}
