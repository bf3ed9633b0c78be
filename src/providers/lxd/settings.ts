import * as z from 'zod/mini';
import { type SettingsSyntax, textThat } from '../../formats/common/location-settings.ts';
import { either, scalar } from '../../formats/yaml/check.ts';
import { text } from '../../formats/yaml/scalars.ts';
import { checkLxdImage } from '../common/settings.ts';

const profile = scalar(
  "a profile's name",
  { type: ['string', 'number', 'boolean'] },
  (written) => written || undefined,
);

export const settings: SettingsSyntax = {
  keys: {
    image: text,
    // As a union, so that an empty mapping is reported, and does not pass for an empty section.
    profiles: either('a list of names, such as [default]', z.array(profile), z.null()),
    socket: textThat('a whole path, from /', (written) => written.startsWith('/')),
  },
  finish: (checked, node, problems) => checkLxdImage('image', checked, node, problems),
};
