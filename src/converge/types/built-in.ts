import type { RESOURCE_TYPES } from '../../model/catalog/resource-types.ts';
import type { ResourceType } from '../resource-type.ts';
import { anchor } from './anchor.ts';
import { archive } from './archive.ts';
import { authorizedKey } from './authorized-key.ts';
import { concat, concatFile, fragment } from './concat.ts';
import { cron } from './cron.ts';
import { exec } from './exec.ts';
import { file } from './file.ts';
import { fileLine } from './file-line.ts';
import { group } from './group.ts';
import { hostEntry } from './host-entry.ts';
import { iniSetting } from './ini-setting.ts';
import { notify } from './notify.ts';
import { aptPackage } from './package.ts';
import { service } from './service.ts';
import { tidy } from './tidy.ts';
import { user } from './user.ts';

export const BUILT_IN_TYPES: Record<keyof typeof RESOURCE_TYPES, ResourceType> = {
  anchor,
  archive,
  concat,
  'concat::fragment': fragment,
  concat_file: concatFile,
  concat_fragment: fragment,
  cron,
  exec,
  file,
  file_line: fileLine,
  group,
  host: hostEntry,
  ini_setting: iniSetting,
  notify,
  package: aptPackage,
  service,
  ssh_authorized_key: authorizedKey,
  tidy,
  user,
};
