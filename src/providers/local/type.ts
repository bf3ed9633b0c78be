import type { LocationType } from '../location-type.ts';

export const local: LocationType = {
  name: 'local',
  mutableSettings: [],
  onControllerHost: true,
  sharesOneHost: true,
  alwaysAudited: true,
  open: async (_location, context) => (await import('./local.ts')).openLocal(context),
};
