import { BilletError } from '../model/errors.ts';
import { own } from '../model/value.ts';
import { LocalProvider, type LocalSettings } from './local/local.ts';
import { withContainers } from './lxd/containers.ts';
import { openLxd } from './lxd/lxd.ts';
import type { OpenProvider } from './provider.ts';

/** Opens the provider that a location's `type` names. */
export function providers(local: LocalSettings): OpenProvider {
  const byType: Record<string, OpenProvider> = {
    local: () => new LocalProvider(local),
    lxd: (location, credentials) => withContainers(openLxd(location, credentials), location),
  };
  return (location, credentials) => {
    const open = own(byType, location.type);
    if (open) return open(location, credentials);
    const known = Object.keys(byType).join(', ');
    throw new BilletError('invalid', `cannot use the location "${location.type}": this billet supports only ${known}`);
  };
}
