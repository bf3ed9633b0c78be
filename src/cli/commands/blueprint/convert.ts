import { translationText } from '../../../formats/brooklyn/convert.ts';
import { toBlueprintText } from '../../../formats/juju/convert.ts';
import { positionOf } from '../../../formats/yaml/node.ts';
import { charmOf } from '../../../model/blueprint/blueprint.ts';
import { BilletError, formatProblem } from '../../../model/errors.ts';
import { warn } from '../../output.ts';
import { type ReadFlags, readBlueprintFile } from './read-file.ts';

export async function convert(file: string, flags: ReadFlags): Promise<void> {
  const { blueprint, format, translation, warnings } = await readBlueprintFile(file, { ...flags, checkOnly: true });
  if (format === 'blueprint')
    throw new BilletError('invalid', `cannot convert ${file}: it is a billet blueprint already`);
  if (translation) {
    const builtIn = translation.builtIn.map(({ input, place }) => ({
      position: positionOf(place),
      message: `the present value of the input "${input}" is written out for this; to change it, convert again`,
    }));
    warn([...warnings, ...builtIn].map(formatProblem));
    process.stdout.write(translationText(translation.root, blueprint, flags.location !== undefined));
    return;
  }
  const { text, dropped } = toBlueprintText(blueprint);
  warn([
    ...warnings.map(formatProblem),
    ...dropped.map((ends) => `the relation [${ends.join(', ')}] is left out, since it leads to another model`),
    ...Object.entries(blueprint.applications)
      .filter(([, application]) => Object.keys(charmOf(application)?.resources ?? {}).length > 0)
      .map(([name]) => `the resources of ${name} are left out, since only a bundle can give a charm any`),
  ]);
  process.stdout.write(text);
}
