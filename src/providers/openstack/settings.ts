import { text } from '../../formats/yaml/scalars.ts';
import { cloudSettings } from '../common/cloud/settings.ts';

export const settings = cloudSettings({
  keys: { cloud: text, network: text, 'floating-network': text },
  parseShortForm: (cloud) => ({ cloud }),
});
