import { type AttributesOf, refuse } from '../../resource/attributes.ts';
import { creatorsOf, parentOf } from '../../resource/autorequire.ts';
import type { ResourceType } from '../../resource/resource-type.ts';
import { claimEntry, type Edited, type EntryFormat, planEntry } from '../../undo/lines.ts';
import { checkOneLine, editFile } from './edit.ts';
import { undoFileEntry } from './undo-edit.ts';

type Attributes = AttributesOf<'ini_setting'>;

const escaped = (text: string): string => text.replace(/[.*+?^${}()|[\]\\]/g, '\\$&');

/** The numbers of the lines under the section's headings. The section '' is what comes before any heading. */
function findSection(lines: string[], attributes: Attributes): { heading: number | undefined; body: number[] } {
  const { section = '', section_prefix = '[', section_suffix = ']' } = attributes;
  const pattern = new RegExp(`^\\s*${escaped(section_prefix)}([^\\]]*)${escaped(section_suffix)}\\s*(?:[#;].*)?$`);
  let heading = section === '' ? -1 : undefined;
  let inside = section === '';
  const body: number[] = [];
  for (const [index, line] of lines.entries()) {
    const name = pattern.exec(line)?.[1];
    if (name === undefined) {
      if (inside) body.push(index);
      continue;
    }
    inside = name === section;
    if (inside) heading = index;
  }
  return { heading, body };
}

/** Matches the setting's line, and captures what comes before the value, and the value. */
function patternOf({ setting = '', key_val_separator: separator = ' = ' }: Attributes): RegExp {
  const between = separator.trim() ? `\\s*${escaped(separator.trim())}[ \\t]*` : '(?:\\s+|$)';
  return new RegExp(`^(\\s*${escaped(setting)}${between})(.*?)\\s*$`);
}

/** Adds a section with these lines at the end of the file. */
function addSection(lines: string[], attributes: Attributes, body: string[]): string[] {
  const { section = '', section_prefix = '[', section_suffix = ']' } = attributes;
  const gap = lines.at(-1)?.trim() ? [''] : [];
  return [...lines, ...gap, section_prefix + section + section_suffix, ...body];
}

function change(lines: string[], attributes: Attributes): Edited | undefined {
  const { ensure, setting, value, key_val_separator: separator = ' = ' } = attributes;
  const pattern = patternOf(attributes);
  const { heading, body } = findSection(lines, attributes);
  const at = (index: number): string => lines[index] as string;
  const found = body.filter((index) => pattern.test(at(index)));
  const last = found.at(-1);

  if (ensure === 'absent') {
    if (last === undefined) return undefined;
    const gone = found.length === body.length ? [...found, heading] : found;
    return { lines: lines.filter((_, index) => !gone.includes(index)), summary: `remove ${setting}` };
  }
  const summary = `set ${setting}`;
  const wanted = value?.trim();
  if (last !== undefined) {
    if (wanted === undefined || pattern.exec(at(last))?.[2] === wanted) return undefined;
    const set = (line: string): string => line.replace(pattern, (_all, start) => start + wanted);
    return { lines: lines.map((line, index) => (found.includes(index) ? set(line) : line)), summary };
  }

  const indents = body.flatMap((index) => /^(\s*)[^\s#;]/.exec(at(index))?.[1]?.length ?? []);
  const { indent_char = ' ', indent_width = indents.length > 0 ? Math.min(...indents) : 0 } = attributes;
  const line = `${indent_char.repeat(indent_width)}${setting}${separator}${wanted ?? ''}`;
  if (heading === undefined) {
    if (attributes.force_new_section_creation === false) return undefined;
    return { lines: addSection(lines, attributes, [line]), summary };
  }
  // A new setting goes below its commented-out default, if the file has that.
  const comment = body.find((index) => /^\s*[#;]/.test(at(index)) && pattern.test(at(index).replace(/[#;]+/, '')));
  const end = comment ?? body.findLast((index) => index > heading && at(index).trim() !== '') ?? heading;
  const gap = heading < 0 && body.length === 0 && lines.length > 0 ? [''] : [];
  return { lines: lines.toSpliced(end + 1, 0, line, ...gap), summary };
}

const FORMAT: EntryFormat = {
  find(lines, subject) {
    const pattern = patternOf(subject);
    return findSection(lines, subject).body.filter((index) => pattern.test(lines[index] as string));
  },
  section: {
    exists(lines, subject) {
      const { heading, body } = findSection(lines, subject);
      return subject.section ? heading !== undefined : body.length > 0;
    },
    insert(lines, subject, entry, above) {
      const { heading, body } = findSection(lines, subject);
      if (heading === undefined) return addSection(lines, subject, entry);
      return lines.toSpliced((body.find((index) => lines[index] === above) ?? heading) + 1, 0, ...entry);
    },
    removeIfEmpty(lines, subject) {
      const { heading, body } = findSection(lines, subject);
      if (heading === undefined || body.some((index) => lines[index]?.trim())) return lines;
      // The blank line between two sections is in the first one's body, so the last section takes the one above it.
      const isLast = (body.at(-1) ?? heading) === lines.length - 1;
      const gone = [heading, ...body, ...(isLast && lines[heading - 1] === '' ? [heading - 1] : [])];
      return lines.filter((_, index) => !gone.includes(index));
    },
  },
};

export const iniSetting: ResourceType<AttributesOf<'ini_setting'>> = {
  prepare({ title, attributes, holdsSecret }, context) {
    const { name = title, section, value, show_diff: showDiff } = attributes;
    const path = context.absolute('path', attributes.path ?? refuse('it needs a path'));
    const setting = attributes.setting?.trim() || refuse('it needs a setting');
    checkOneLine({ section, setting, value: value?.trim() });
    context.declaredContent.edited.add(path);
    if (holdsSecret && attributes.ensure !== 'absent') context.privateFiles.add(path, 'edited');
    const { section_prefix, section_suffix, key_val_separator } = attributes;
    const subject = { section: section ?? '', setting, section_prefix, section_suffix, key_val_separator };
    const claim = claimEntry(['ini_setting', path, subject.section, setting], path, context);
    const entry = {
      claim,
      format: FORMAT,
      subject,
      attributes,
      change: (lines: string[]) => change(lines, { ...attributes, setting }),
    };
    const edit = { path, create: {}, showDiff, plan: (lines: string[]) => planEntry(entry, lines, context) };
    return {
      identity: name,
      claim,
      autorequires: (isDeclared) => [...creatorsOf(path), ...parentOf(path, isDeclared)],
      async sync(evaluation) {
        await editFile(edit, context, evaluation);
      },
    };
  },
  undo: (dropped, undoing) => undoFileEntry(dropped, FORMAT, undoing),
};
