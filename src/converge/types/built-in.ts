import type { RESOURCE_TYPES } from '../../model/resource-types.ts';
import type { ResourceType } from '../resource-type.ts';
import { archive } from './archive.ts';
import { exec } from './exec.ts';
import { file } from './file.ts';
import { group } from './group.ts';
import { notify } from './notify.ts';
import { aptPackage } from './package.ts';
import { service } from './service.ts';
import { user } from './user.ts';

export const BUILT_IN_TYPES: Record<keyof typeof RESOURCE_TYPES, ResourceType> = {
  archive,
  exec,
  file,
  group,
  notify,
  package: aptPackage,
  service,
  user,
};
