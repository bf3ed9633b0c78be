import { isIP } from 'node:net';
import { BilletError } from '../../../model/errors.ts';
import { type AttributesOf, refuse } from '../../resource/attributes.ts';
import { creatorsOf } from '../../resource/autorequire.ts';
import type { ResourceType } from '../../resource/resource-type.ts';
import { claimEntry, type Edited, type EntryFormat, numbersOf, planEntry } from '../../undo/lines.ts';
import { checkOneLine, editFile, setEntry } from './edit.ts';
import { undoFileEntry } from './undo-edit.ts';

interface Entry {
  ip: string | undefined;
  name: string | undefined;
  aliases: string[];
  comment: string;
}

function parse(line: string): Entry {
  const [, fields = '', comment = ''] = /^([^#]*)(?:#\s*(.*))?$/s.exec(line) ?? [];
  const [ip, name, ...aliases] = fields.trim().split(/\s+/);
  return { ip, name, aliases, comment: comment.trimEnd() };
}

function format({ ip, name, aliases, comment }: Entry): string {
  return [ip, name, aliases.join(' '), comment && `# ${comment}`].filter(Boolean).join('\t');
}

const FORMAT: EntryFormat = { find: (lines, { name }) => numbersOf(lines, (line) => parse(line).name === name) };

/** One line of /etc/hosts, known by its first name. */
export const hostEntry: ResourceType<AttributesOf<'host'>> = {
  prepare({ title, attributes, holdsSecret }, context) {
    const { name = title, ensure, ip, host_aliases, comment, target = '/etc/hosts' } = attributes;
    const path = context.absolute('target', target);
    const aliases = host_aliases?.filter(Boolean);
    const invalid = [name, ...(aliases ?? [])].find((each) => !/^\w[\w.-]*$/.test(each));
    if (invalid !== undefined) refuse(`"${invalid}" cannot be the name of a host`);
    if (ip !== undefined && !isIP(ip)) refuse(`"${ip}" is not an IP address`);
    checkOneLine({ comment });
    context.declaredContent.edited.add(path);
    if (holdsSecret && ensure !== 'absent') context.privateFiles.add(path, 'edited');
    const isEntry = (line: string): boolean => parse(line).name === name;

    const change = (lines: string[]): Edited | undefined => {
      const entries = lines.filter(isEntry);
      if (ensure === 'absent') return entries.length > 0 ? setEntry(lines, isEntry, undefined) : undefined;
      // A name may have a line for each family of addresses, as localhost does.
      const current = entries.find((line) => !ip || isIP(parse(line).ip ?? '') === isIP(ip)) ?? entries[0];
      const old = parse(current ?? '');
      if (!current && !ip) throw new BilletError('invalid', `cannot add ${name} to ${path}: it has no ip; give it one`);
      const line = format({
        ip: ip ?? old.ip,
        name,
        aliases: aliases ?? old.aliases,
        comment: comment?.trim() ?? old.comment,
      });
      return line === format(old) ? undefined : setEntry(lines, (each) => each === current, line);
    };
    const claim = claimEntry(['host', path, name], path, context);
    const entry = { claim, format: FORMAT, subject: { name }, attributes, change };
    return {
      identity: name,
      claim,
      autorequires: () => creatorsOf(path),
      async sync(evaluation) {
        await editFile({ path, plan: (lines) => planEntry(entry, lines, context), create: {} }, context, evaluation);
      },
    };
  },
  undo: (dropped, undoing) => undoFileEntry(dropped, FORMAT, undoing),
};
