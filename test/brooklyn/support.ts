import { expect } from 'vitest';
import { translationText } from '../../src/formats/brooklyn/convert.ts';
import { toValue } from '../../src/formats/yaml/node.ts';
import { dedent, read } from '../formats/support.ts';

export const PROCESS = 'org.apache.brooklyn.entity.software.base.VanillaSoftwareProcess';

/** A blueprint of one process, `web`, with these keys. They start at line 4, column 3. */
export function web(keys, rest = '') {
  return `services:\n- type: ${PROCESS}\n  id: web\n${dedent(keys).replace(/^(?=.)/gm, '  ')}\n${dedent(rest)}`;
}

/** The native blueprint that a file becomes. On the way, it checks that the printed one reads as the same. */
export async function translated(text, options = {}) {
  const { translation, blueprint, warnings } = await read(text, options);
  const printed = translationText(translation.root, blueprint, options.location !== undefined);
  const secrets = options.input?.filter((pair) => pair.split('=')[0] in blueprint.secrets);
  const again = await read(printed, { input: secrets });
  const given = { inputs: {}, inputUsers: undefined };
  expect({ ...again.blueprint, ...given }).toEqual({ ...blueprint, ...given });
  return { ...toValue(translation.root), blueprint, warnings, printed };
}
