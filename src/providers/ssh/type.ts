import type { LocationType } from '../location-type.ts';

export const ssh: LocationType = {
  name: 'ssh',
  // The controller checks each listed host that has a machine on it.
  mutableSettings: ['hosts', 'user', 'port', 'identity', 'runtime', 'container-image'],
  usesSshAgent: true,
  open: async (location, context) => (await import('./ssh.ts')).openSsh(location, context),
};
