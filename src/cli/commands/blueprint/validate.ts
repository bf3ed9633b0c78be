import type { Blueprint } from '../../../model/blueprint/blueprint.ts';
import { isBilletError, type Problem } from '../../../model/errors.ts';
import { counted } from '../../../planner/wording.ts';
import { print, printJson } from '../../output.ts';
import { printWarnings, type ReadFlags, readBlueprintFile } from './read-file.ts';

function printResult(errors: Problem[], warnings: Problem[]): void {
  const flat = (problems: Problem[]): object[] => problems.map(({ message, position }) => ({ ...position, message }));
  printJson({ valid: errors.length === 0, errors: flat(errors), warnings: flat(warnings) });
}

function summarize({ applications, relations }: Blueprint): string {
  const all = Object.values(applications);
  const counts = {
    application: all.length,
    unit: all.reduce((sum, { units }) => sum + units, 0),
    relation: relations.length,
  };
  return Object.entries(counts)
    .filter(([, count]) => count > 0)
    .map(([noun, count]) => counted(count, noun))
    .join(', ');
}

export async function validate(file: string, flags: ReadFlags & { json?: boolean }): Promise<void> {
  try {
    const { blueprint, warnings } = await readBlueprintFile(file, { ...flags, checkOnly: true });
    if (flags.json) return printResult([], warnings);
    printWarnings(warnings);
    print(`${file} is valid: ${summarize(blueprint)}.`);
  } catch (error) {
    if (!flags.json || !isBilletError(error)) throw error;
    printResult(error.problems, []);
    process.exitCode = 1;
  }
}
