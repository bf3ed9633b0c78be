import { BilletError } from '../../../model/errors.ts';
import { translate } from '../../../system/ruby/regexp.ts';
import { type AttributesOf, refuse } from '../../resource/attributes.ts';
import { creatorsOf } from '../../resource/autorequire.ts';
import type { ResourceType } from '../../resource/resource-type.ts';
import { claimEntry, type Edited, type EntryFormat, numbersOf, planEntry } from '../../undo/lines.ts';
import { editFile } from './edit.ts';
import { undoFileEntry } from './undo-edit.ts';

type Attributes = AttributesOf<'file_line'>;
type Test = (line: string) => boolean;

function testOf(source: string | undefined): Test {
  if (source === undefined) return () => false;
  const { pattern } = translate(source, '');
  return (line) => line.search(pattern) >= 0;
}

function checkSingle(found: string[], name: 'match' | 'after', attributes: Attributes): void {
  if (found.length < 2 || attributes.multiple) return;
  const why = `${found.length} lines match "${attributes[name]}"; narrow ${name}, or set multiple`;
  throw new BilletError('failed', `cannot edit ${attributes.path}: ${why}`);
}

function remove(lines: string[], attributes: Attributes, matches: Test): Edited | undefined {
  const { line, match, match_for_absence } = attributes;
  const byMatch = match_for_absence && match !== undefined;
  const isUnwanted: Test = byMatch ? matches : (each) => each === line;
  const found = lines.filter(isUnwanted);
  if (byMatch) checkSingle(found, 'match', attributes);
  return found.length > 0 ? { lines: lines.filter((each) => !isUnwanted(each)), summary: 'remove line' } : undefined;
}

function add(lines: string[], attributes: Attributes, matches: Test, precedes: Test): Edited | undefined {
  const { match, replace = true, append_on_no_match = true, replace_all_matches_not_matching_line: all } = attributes;
  const line = (attributes.line ?? '').replace(/\n$/, '');
  // `line` may hold several lines.
  const isThere = lines.length > 0 && `\n${lines.join('\n')}\n`.includes(`\n${line}\n`);
  const others = lines.filter((each) => each !== line && matches(each));
  if (isThere && !(all && others.length > 0)) return undefined;
  if (others.length > 0) {
    if (!replace) return undefined;
    checkSingle(others, 'match', attributes);
    return { lines: lines.map((each) => (matches(each) ? line : each)), summary: 'replace line' };
  }
  if (match !== undefined && !append_on_no_match) return undefined;
  const places = lines.filter(precedes);
  if (places.length === 0) return { lines: [...lines, line], summary: 'add line' };
  if (match !== undefined)
    return { lines: lines.toSpliced(lines.findIndex(precedes) + 1, 0, line), summary: 'add line' };
  checkSingle(places, 'after', attributes);
  return { lines: lines.flatMap((each) => (precedes(each) ? [each, line] : each)), summary: 'add line' };
}

/** The entry is each place where the file has `line`, which may be several lines, and each line that `match` matches. */
const FORMAT: EntryFormat = {
  find(lines, { line, match }) {
    const numbers = new Set(numbersOf(lines, testOf(match)));
    const block = line?.replace(/\n$/, '').split('\n') ?? [];
    for (const start of numbersOf(lines, (each) => each === block[0])) {
      if (!block.every((each, offset) => lines[start + offset] === each)) continue;
      for (const offset of block.keys()) numbers.add(start + offset);
    }
    return [...numbers].sort((a, b) => a - b);
  },
};

export const fileLine: ResourceType<Attributes> = {
  prepare({ title, attributes, holdsSecret }, context) {
    const { name = title, ensure, line, match, after, match_for_absence } = attributes;
    const path = context.absolute('path', attributes.path ?? refuse('it needs a path'));
    if (line === undefined && !(ensure === 'absent' && match_for_absence && match)) refuse('it needs a line');
    context.declaredContent.edited.add(path);
    if (holdsSecret && ensure !== 'absent') context.privateFiles.add(path, 'edited');
    const [matches, precedes] = [testOf(match), testOf(after)];
    const change = (lines: string[]): Edited | undefined =>
      ensure === 'absent' ? remove(lines, attributes, matches) : add(lines, attributes, matches, precedes);
    const subject = { line, match: ensure === 'absent' && !match_for_absence ? undefined : match };
    const claim = claimEntry(['file_line', path, subject.match ?? line], path, context);
    if (ensure !== 'absent') claim.line = line;
    const entry = { claim, format: FORMAT, subject, attributes, change };
    return {
      identity: name,
      claim,
      autorequires: () => creatorsOf(path),
      async sync(evaluation) {
        await editFile({ path, plan: (lines) => planEntry(entry, lines, context) }, context, evaluation);
      },
    };
  },
  undo: (dropped, undoing) => undoFileEntry(dropped, FORMAT, undoing),
};
