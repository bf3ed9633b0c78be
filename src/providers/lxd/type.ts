import type { LocationType } from '../location-type.ts';

export const lxd: LocationType = {
  name: 'lxd',
  mutableSettings: ['image', 'profiles', 'runtime'],
  onControllerHost: true,
  loadSettings: async () => (await import('./settings.ts')).settings,
  open: async (location) => (await import('./lxd.ts')).openLxd(location),
};
