// The settings that every cloud has.
import { isIPv4 } from 'node:net';
import * as z from 'zod/mini';
import { type SettingsSyntax, textThat } from '../../../formats/common/location-settings.ts';
import { either } from '../../../formats/yaml/check.ts';
import { text } from '../../../formats/yaml/scalars.ts';
import { readDuration } from '../../../model/util/duration.ts';
import { checkLxdImage, user } from '../settings.ts';

const range = textThat('an IPv4 range, such as 192.0.2.0/24', (written) => {
  const [, network = '', bits] = /^(.*)\/(\d\d?)$/.exec(written) ?? [];
  return isIPv4(network) && Number(bits) <= 32;
});

/** One item or a list of items, which are both stored as a list. */
export function oneOrMore(expected: string, item: z.ZodMiniType<string>): z.ZodMiniType {
  const one = z.pipe(
    item,
    z.transform((value) => [value]),
  );
  return either(expected, one, z.array(item).check(z.minLength(1)));
}

/** Adds the common settings to a cloud's own. */
export function cloudSettings({ keys, parseShortForm }: Omit<SettingsSyntax, 'finish'>): SettingsSyntax {
  return {
    keys: {
      region: text,
      image: text,
      user,
      'ssh-from': oneOrMore('an IPv4 range, or a list of them', range),
      'boot-timeout': textThat('a duration, such as 10m', (written) => readDuration(written) !== undefined),
      'container-image': text,
      ...keys,
    },
    parseShortForm,
    finish: (settings, node, problems) => checkLxdImage('container-image', settings, node, problems),
  };
}
