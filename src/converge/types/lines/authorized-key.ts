import { dirname } from 'node:path';
import { BilletError } from '../../../model/errors.ts';
import { type Directory, type Ownership, openBelow } from '../../disk/directory.ts';
import { followToDirectory } from '../../disk/follow-links.ts';
import { isWithin } from '../../disk/paths.ts';
import { lookUp } from '../../os/accounts.ts';
import { type AttributesOf, refuse } from '../../resource/attributes.ts';
import { accountsNamed, creatorsOf, parentOf } from '../../resource/autorequire.ts';
import type { ResourceType } from '../../resource/resource-type.ts';
import type { RunContext } from '../../resource/run-context.ts';
import { claimEntry, type Edited, type EntryFormat, numbersOf, planEntry } from '../../undo/lines.ts';
import { checkOneLine, type Edit, editFile, setEntry } from './edit.ts';
import { undoFileEntry } from './undo-edit.ts';

type Attributes = AttributesOf<'ssh_authorized_key'>;

const TYPE = '(?:ssh-|ecdsa-|sk-)[\\w@.-]+';
const SHORT_TYPES = new Map([
  ['dsa', 'ssh-dss'],
  ['rsa', 'ssh-rsa'],
  ['ed25519', 'ssh-ed25519'],
]);
const OPTIONS = '(?:[^\\s"#]|"(?:\\\\.|[^"\\\\])*")+';
const ENTRY = new RegExp(`^\\s*(?:(${OPTIONS})\\s+)??(${TYPE})\\s+(\\S+)\\s*(.*?)\\s*$`);

function changeOf(
  name: string,
  { ensure, type: written, key, options }: Attributes,
): (lines: string[]) => Edited | undefined {
  const type = SHORT_TYPES.get(written ?? '') ?? written;
  const joined = options?.filter((option) => option !== 'absent').join(',');
  checkOneLine({ name, options });
  if (name === '') refuse('it needs a name, or it would stand for every key that has no comment');
  if (type !== undefined && !new RegExp(`^${TYPE}$`).test(type))
    refuse(`"${type}" is not a type of key, as ssh-ed25519 is`);
  if (key !== undefined && !/^[\w+/=]+$/.test(key))
    refuse('key must be the Base64 part alone, with no type and no comment');
  if (joined && !new RegExp(`^${OPTIONS}$`).test(joined))
    refuse('in options, a value with a space needs double quotes');
  const isEntry = (line: string): boolean => ENTRY.exec(line)?.[4] === name;
  return (lines) => {
    // Two keys may share a comment, and the other one may be somebody's only way in.
    const current = lines.find((line) => isEntry(line) && ENTRY.exec(line)?.[3] === key) ?? lines.find(isEntry);
    if (ensure === 'absent') return current ? setEntry(lines, isEntry, undefined) : undefined;
    const old = ENTRY.exec(current ?? '')?.slice(1, 4) ?? [];
    const fields = [joined ?? old[0], type ?? old[1], key ?? old[2]];
    if (!fields[1] || !fields[2]) throw new BilletError('invalid', 'cannot add the key: it needs a type and a key');
    const [before, line] = [old, fields].map((each) => [...each, name].filter(Boolean).join(' '));
    return before === line ? undefined : setEntry(lines, (each) => each === current, line);
  };
}

const FORMAT: EntryFormat = { find: (lines, { name }) => numbersOf(lines, (line) => ENTRY.exec(line)?.[4] === name) };

/** Where a user's keys are. The user could have planted a link in their home, to lead root to another file. */
function fileOf(
  home: string,
  target: string | undefined,
  owner: Ownership,
  context: RunContext,
): Pick<Edit, 'path' | 'open'> {
  const path = target ?? `${home}/.ssh/authorized_keys`;
  const open = (make: boolean): Directory | undefined =>
    isWithin(home, path)
      ? openBelow(home, dirname(path), make ? { ...owner, mode: 0o700 } : undefined)
      : followToDirectory(dirname(path));
  return { path, open: target && context.isInUnit(target) ? undefined : open };
}

/** One line of a user's authorized_keys, known by its comment. */
export const authorizedKey: ResourceType<Attributes> = {
  prepare({ title, attributes, holdsSecret }, context) {
    const { name = title, user = refuse('it needs a user'), ensure } = attributes;
    const target = attributes.target === undefined ? undefined : context.absolute('target', attributes.target);
    const change = changeOf(name.trim(), attributes);
    if (target !== undefined) context.declaredContent.edited.add(target);
    const claim = claimEntry(['ssh_authorized_key', target ?? user, name.trim()], target, context);
    return {
      identity: name,
      claim,
      autorequires: (isDeclared) => [
        ...accountsNamed(user, undefined),
        ...(target ? [...creatorsOf(target), ...parentOf(target, isDeclared)] : []),
      ],
      async sync(evaluation) {
        const [, , uid, gid, , written] = (await lookUp(context, 'passwd', user)) ?? [];
        const home = context.locate(written ?? '');
        if (!home) {
          if (ensure === 'absent' && !target) return;
          if (evaluation.noop) return evaluation.changed('add');
          throw new BilletError('not-found', `there is no user "${user}" with a home; declare it, or correct the name`);
        }
        const owner = { uid: Number(uid), gid: Number(gid) };
        const file = fileOf(home, target, owner, context);
        if (holdsSecret && ensure !== 'absent') context.privateFiles.add(file.path, 'edited');
        // A key that was revoked must not come back when its resource is dropped.
        const isFinal = ensure === 'absent';
        const entry = { claim, format: FORMAT, subject: { name: name.trim(), home }, attributes, change, isFinal };
        const plan: Edit['plan'] = (lines) => planEntry(entry, lines, context);
        await editFile({ ...file, plan, create: { ...owner, mode: 0o600 } }, context, evaluation);
      },
    };
  },
  undo: (dropped, undoing) =>
    undoFileEntry(dropped, FORMAT, undoing, ({ subject }) =>
      fileOf(subject.home as string, dropped.path, {}, undoing.context),
    ),
};
