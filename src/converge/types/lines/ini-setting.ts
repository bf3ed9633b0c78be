import { type AttributesOf, refuse } from '../../resource/attributes.ts';
import { creatorsOf, parentOf } from '../../resource/autorequire.ts';
import type { ResourceType } from '../../resource/resource-type.ts';
import { checkOneLine, type Edited, editFile } from './edit.ts';

type Attributes = AttributesOf<'ini_setting'> & { setting: string };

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

function change(lines: string[], attributes: Attributes): Edited | undefined {
  const { ensure, section = '', setting, value, key_val_separator: separator = ' = ' } = attributes;
  const between = separator.trim() ? `\\s*${escaped(separator.trim())}[ \\t]*` : '(?:\\s+|$)';
  const pattern = new RegExp(`^(\\s*${escaped(setting)}${between})(.*?)\\s*$`);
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
    const { section_prefix = '[', section_suffix = ']', force_new_section_creation = true } = attributes;
    if (!force_new_section_creation) return undefined;
    const gap = lines.at(-1)?.trim() ? [''] : [];
    return { lines: [...lines, ...gap, section_prefix + section + section_suffix, line], summary };
  }
  // A new setting goes below its commented-out default, if the file has that.
  const comment = body.find((index) => /^\s*[#;]/.test(at(index)) && pattern.test(at(index).replace(/[#;]+/, '')));
  const end = comment ?? body.findLast((index) => index > heading && at(index).trim() !== '') ?? heading;
  const gap = heading < 0 && body.length === 0 && lines.length > 0 ? [''] : [];
  return { lines: lines.toSpliced(end + 1, 0, line, ...gap), summary };
}

export const iniSetting: ResourceType<AttributesOf<'ini_setting'>> = {
  prepare({ title, attributes, holdsSecret }, context) {
    const { name = title, section, value, show_diff: showDiff } = attributes;
    const path = context.absolute('path', attributes.path ?? refuse('it needs a path'));
    const setting = attributes.setting?.trim() || refuse('it needs a setting');
    checkOneLine({ section, setting, value: value?.trim() });
    context.declaredContent.edited.add(path);
    if (holdsSecret && attributes.ensure !== 'absent') context.privateFiles.add(path, 'edited');
    const edit = { path, create: {}, showDiff, change: (lines: string[]) => change(lines, { ...attributes, setting }) };
    return {
      identity: name,
      autorequires: (isDeclared) => [...creatorsOf(path), ...parentOf(path, isDeclared)],
      sync: (evaluation) => editFile(edit, context, evaluation),
    };
  },
};
