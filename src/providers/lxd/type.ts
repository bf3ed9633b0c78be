import type { LocationType } from '../location-type.ts';

export const lxd: LocationType = {
  name: 'lxd',
  mutableSettings: ['image', 'profiles', 'runtime'],
  onControllerHost: true,
  open: async (location) => (await import('./lxd.ts')).openLxd(location),
};
