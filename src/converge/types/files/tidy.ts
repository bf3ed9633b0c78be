import { rmdirSync, type Stats } from 'node:fs';
import { dirname, join } from 'node:path';
import { globOf } from '../../../system/ruby/glob.ts';
import { type Directory, openDirectory } from '../../disk/directory.ts';
import { explain, isMissing } from '../../disk/errors.ts';
import { followToDirectory } from '../../disk/follow-links.ts';
import { entryName } from '../../disk/paths.ts';
import { type AttributesOf, refuse } from '../../resource/attributes.ts';
import type { Evaluation } from '../../resource/evaluation.ts';
import type { ResourceType } from '../../resource/resource-type.ts';

type Attributes = AttributesOf<'tidy'>;

/** Units are keyed by their first letter, as in Puppet. A bare number is days, or kilobytes. */
const MILLISECONDS = { s: 1000, m: 60_000, h: 3_600_000, d: 86_400_000, w: 604_800_000, '': 86_400_000 };
const BYTES = { b: 1, k: 2 ** 10, m: 2 ** 20, g: 2 ** 30, t: 2 ** 40, '': 2 ** 10 };
/** The accepted spellings of a unit. Others are refused: by its first letter, `6months` would be six minutes. */
const AMOUNT =
  /^(\d+)(?=(\D?))(?:[smhdw]|(?:sec|second|min|minute|hr|hour|day|wk|week)s?|[kmgt]|(?:[kmgt]i?|kilo|mega|giga|tera)?b(?:ytes?)?)?$/;

function readAmount(name: string, text: string | undefined, units: Record<string, number>): number | undefined {
  if (text === undefined) return undefined;
  const [, digits, letter = '?'] = AMOUNT.exec(text.toLowerCase()) ?? [];
  const letters = Object.keys(units).filter(Boolean).join(', ');
  return (
    Number(digits) * (units[letter] ?? refuse(`${name} must be a whole number and one of ${letters}, not "${text}"`))
  );
}

function readDepth(recurse = 'false'): number {
  if (recurse === 'true' || recurse === 'inf') return Infinity;
  if (recurse === 'false') return 0;
  return /^\d+$/.test(recurse) ? Number(recurse) : refuse(`recurse must be true, false or a depth, not "${recurse}"`);
}

function criterionOf(attributes: Attributes): (name: string, stats: Stats) => boolean {
  const { type = 'atime', matches, rmdirs } = attributes;
  const age = readAmount('age', attributes.age, MILLISECONDS);
  const size = readAmount('size', attributes.size, BYTES);
  const globs = matches?.map((pattern) => globOf(pattern, { dots: true }));
  return (name, stats) => {
    if ((stats.isDirectory() && !rmdirs) || (globs && !globs.some((glob) => glob.test(name)))) return false;
    const isOld = age === 0 || Date.now() - stats[`${type}Ms`] >= (age ?? Infinity);
    return (age ?? size) === undefined || isOld || stats.size >= (size ?? Infinity);
  };
}

/** Removes files by age, size or name. It follows no link, and spares whatever is declared as a file. */
export const tidy: ResourceType<Attributes> = {
  prepare({ title, attributes }, context) {
    const path = context.absolute('path', attributes.path ?? title);
    const depth = readDepth(attributes.recurse);
    if (attributes.matches && depth === 0) refuse('matches needs recurse');
    const isDue = criterionOf(attributes);

    /**
     * Tidies an entry, and returns whether it is removed. `here` is its path as written, which may go through a link.
     */
    async function sweep(directory: Directory, here: string, level: number, evaluation: Evaluation): Promise<boolean> {
      await context.yieldIfDue();
      const name = entryName(here);
      const stats = directory.stat(name);
      if (!stats) return true;
      const due = isDue(name, stats) && ![here, directory.pathOf(name)].some((each) => context.managedPaths.has(each));
      try {
        if (stats.isDirectory() && (due || level < depth)) {
          const emptied = await directory.within(name, async (inside) => {
            let empty = true;
            for (const entry of inside.list())
              if (level >= depth || !(await sweep(inside, join(here, entry), level + 1, evaluation))) empty = false;
            return empty;
          });
          if (!emptied) return false;
        }
        const remove = (): unknown => (stats.isDirectory() ? rmdirSync(directory.at(name)) : directory.remove(name));
        if (due) await evaluation.change(`remove ${here}`, remove);
        return due;
      } catch (error) {
        if (isMissing(error)) return true;
        evaluation.fail(explain(error, `tidy ${here}`));
        return false;
      }
    }

    return {
      async sync(evaluation) {
        const above = dirname(path);
        const directory = context.isInUnit(above) ? openDirectory(context, above) : followToDirectory(above);
        if (directory) await sweep(directory, path, 0, evaluation).finally(() => directory.close());
      },
    };
  },
};
