import type { ResourceType } from '../resource-type.ts';
import { exec } from './exec.ts';
import { file } from './file.ts';
import { notify } from './notify.ts';

export const BUILT_IN_TYPES: Record<string, ResourceType> = { exec, file, notify };
