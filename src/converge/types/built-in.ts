import type { RESOURCE_TYPES } from '../../model/catalog/resource-types.ts';
import type { ResourceType } from '../resource/resource-type.ts';
import { anchor } from './anchor.ts';
import { archive } from './archive.ts';
import { exec } from './exec.ts';
import { concat, concatFile, fragment } from './files/concat.ts';
import { file } from './files/file.ts';
import { tidy } from './files/tidy.ts';
import { group } from './group.ts';
import { authorizedKey } from './lines/authorized-key.ts';
import { cron } from './lines/cron.ts';
import { fileLine } from './lines/file-line.ts';
import { hostEntry } from './lines/host-entry.ts';
import { iniSetting } from './lines/ini-setting.ts';
import { notify } from './notify.ts';
import { aptPackage } from './package/package.ts';
import { service } from './service/service.ts';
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
