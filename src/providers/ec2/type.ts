import { MUTABLE_CLOUD_SETTINGS } from '../common/cloud/traits.ts';
import type { LocationType } from '../location-type.ts';
import { AWS_VARIABLES } from './variables.ts';

export const ec2: LocationType = {
  name: 'ec2',
  mutableSettings: MUTABLE_CLOUD_SETTINGS,
  usesSshAgent: true,
  cloudVariables: AWS_VARIABLES,
  loadSettings: async () => (await import('./settings.ts')).settings,
  open: async (location, context) => (await import('./ec2.ts')).openEc2(location, context),
};
