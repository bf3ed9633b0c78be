import { toBlueprintText } from '../../formats/juju/convert.ts';
import { BilletError, formatProblem } from '../../model/errors.ts';
import { warn } from '../output.ts';
import { type ReadFlags, readBlueprintFile } from '../read-file.ts';

export async function convert(file: string, flags: ReadFlags): Promise<void> {
  const { blueprint, format, warnings } = await readBlueprintFile(file, { ...flags, checkOnly: true });
  if (format === 'blueprint')
    throw new BilletError('invalid', `cannot convert ${file}: it is a billet blueprint already`);
  const { text, dropped } = toBlueprintText(blueprint);
  warn([
    ...warnings.map(formatProblem),
    ...dropped.map((ends) => `the relation [${ends.join(', ')}] is left out, since it leads to another model`),
  ]);
  process.stdout.write(text);
}
