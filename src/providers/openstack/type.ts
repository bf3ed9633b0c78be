import { MUTABLE_CLOUD_SETTINGS } from '../common/cloud/traits.ts';
import type { LocationType } from '../location-type.ts';
import { OPENSTACK_VARIABLES } from './variables.ts';

export const openstack: LocationType = {
  name: 'openstack',
  mutableSettings: MUTABLE_CLOUD_SETTINGS,
  usesSshAgent: true,
  cloudVariables: OPENSTACK_VARIABLES,
  loadSettings: async () => (await import('./settings.ts')).settings,
  open: async (location, context) => (await import('./openstack.ts')).openOpenStack(location, context),
};
