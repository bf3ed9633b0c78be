import type { LocationType } from '../location-type.ts';

export const ssh: LocationType = {
  name: 'ssh',
  // The controller checks each listed host that has a machine on it.
  mutableSettings: ['hosts', 'user', 'port', 'identity', 'runtime', 'container-image'],
  usesSshAgent: true,
  loadSettings: async () => (await import('./settings.ts')).settings,
  open: async (location, context) => (await import('./ssh.ts')).openSsh(location, context),
};
