import { closeSync, constants, fstatSync, openSync, readlinkSync, renameSync, type Stats, symlinkSync } from 'node:fs';
import type { Command } from '../../../model/blueprint/workload.ts';
import { BilletError, errnoOf } from '../../../model/errors.ts';
import { shellWord } from '../../../model/util/shell.ts';
import { isRoot } from '../../../system/processes/users.ts';
import { type Content, contentAt, contentOf, diffOf, digestOf, hasContent, writeContent } from '../../disk/content.ts';
import type { Ownership } from '../../disk/directory.ts';
import { type Directory, missingDirectory, type Permissions, setPermissions } from '../../disk/directory.ts';
import { explain } from '../../disk/errors.ts';
import { formatMode, type ModeRule } from '../../disk/mode.ts';
import { type Privacy, restrictAccess } from '../../disk/private-files.ts';
import { accessToRestore, type PathRecorder } from '../../inventory/path-recorder.ts';
import { ABSENT, DIRECTORY, EMPTY_FILE, type PathRecord } from '../../inventory/records.ts';
import { commandFailure, userEnv } from '../../os/commands.ts';
import type { AttributesOf } from '../../resource/attributes.ts';
import type { Evaluation } from '../../resource/evaluation.ts';
import type { RunContext } from '../../resource/run-context.ts';
import { safeAccessToRestore } from '../../undo/access.ts';
import { undoContent, undoDirectory } from './undo-file.ts';

/** The state that one entry should be in. */
export interface Wanted {
  /** With no kind, whatever is there stays, and nothing is created. */
  kind?: 'file' | 'directory' | 'link' | 'present' | 'absent';
  content?: Content;
  target?: string;
  /** How to report new content, where there is more to say than that it is new. */
  summary?: string;
  /**
   * Permissions from a source: `kept` are enforced, and `initial` apply on creation. The resource's own override both.
   */
  kept?: Permissions;
  initial?: Permissions;
}

interface FileSettings {
  path: string;
  attributes: AttributesOf<'file'>;
  mode: ModeRule | undefined;
  ownership: Ownership;
  /** Set for a file that holds a secret. */
  privacy?: Privacy;
  /** Set if the changes are to be undone when the resource is dropped. */
  recorder?: PathRecorder;
  /** Set if another resource declares the path too, and may set what this one leaves out. */
  isShared?: boolean;
}

interface Entry {
  directory: Directory;
  name: string;
  stats: Stats | undefined;
  wanted: Wanted;
  /** Unset for an entry that only lies in a managed directory. It may be the service's, and is never undone. */
  recorder: PathRecorder | undefined;
}

const VALIDATE_TIMEOUT_MS = 300_000;
const KINDS = new Map([
  [constants.S_IFREG, 'file'],
  [constants.S_IFDIR, 'directory'],
  [constants.S_IFLNK, 'link'],
]);

function kindOf(stats: Stats | undefined): string {
  return stats ? (KINDS.get(stats.mode & constants.S_IFMT) ?? 'special file') : 'absent';
}

/**
 * Puts `path` in a command. In a string it is quoted for the shell, unless it is plain enough to stand inside the
 * author's own quotes.
 */
function withPath(command: Command, placeholder: string, path: string): Command {
  if (typeof command !== 'string') return command.map((word) => word.split(placeholder).join(path));
  return command.split(placeholder).join(shellWord(path));
}

/** Syncs single entries: a file resource's own path, and with `recurse` each entry below it. */
export class EntrySync {
  readonly #settings: FileSettings;
  readonly #context: RunContext;
  readonly #evaluation: Evaluation;

  constructor(settings: FileSettings, context: RunContext, evaluation: Evaluation) {
    this.#settings = settings;
    this.#context = context;
    this.#evaluation = evaluation;
  }

  async sync(directory: Directory, name: string, wanted: Wanted): Promise<void> {
    const path = directory.pathOf(name);
    const recorder = wanted.kind || path === this.#settings.path ? this.#settings.recorder : undefined;
    recorder?.visit(path);
    const { isShared, attributes } = this.#settings;
    const record = isShared ? undefined : recorder?.inventory.path(path);
    const { kind, content } = wanted;
    const replaces = attributes.replace !== false;
    const setsNoContent = !content && (kind === undefined || kind === 'present' || kind === 'file');
    // With `replace: false` again, as in a rollback, the data that was written over comes back.
    if (recorder && record && (replaces ? setsNoContent : record.isSeed && record.original?.copy))
      await undoContent(recorder, record, this.#context, this.#evaluation);

    let stats = kind === 'absent' ? directory.stat(name) : this.makePrivate(directory, name);
    if (recorder && replaces && stats?.isDirectory() && (kind === 'file' || kind === 'link' || kind === 'absent')) {
      const { kept } = this.#evaluation;
      const keptBefore = kept.length;
      await undoDirectory(recorder, path, this.#context, this.#evaluation);
      // `force` is about to remove what the undoing has left, so the report must not say that it stays.
      if (attributes.force) kept.length = keptBefore;
      stats = directory.stat(name);
    }
    await this.#sync({ directory, name, stats, wanted, recorder });

    if (this.#evaluation.noop) return;
    if (record?.access) recorder?.afterAccess(path, this.#asked(wanted, undefined, false));
    if (!replaces && content) recorder?.markAsSeed(path);
  }

  async #sync(entry: Entry): Promise<void> {
    const { directory, name, stats, wanted, recorder } = entry;
    const found = kindOf(stats);
    const target = found === 'link' ? readlinkSync(directory.at(name)) : undefined;
    if (!this.#labelOf(entry)) {
      this.#evaluation.found = stats
        ? { ensure: found, mode: formatMode(stats.mode), owner: stats.uid, group: stats.gid }
        : { ensure: found };
      if (target !== undefined) this.#evaluation.found.target = target;
    }
    if (stats && this.#settings.attributes.replace === false) return this.#adjust(entry, stats);

    const kind = wanted.kind === 'present' && !stats ? 'file' : wanted.kind;
    if (kind === 'absent') return stats && this.#remove(entry);
    if (kind && kind !== 'present' && kind !== found) {
      return this.#put(entry, kind, stats ? `${found} -> ${kind}` : `create ${kind}`);
    }
    if (kind === 'link' && target !== wanted.target)
      return this.#put(entry, kind, `target ${target} -> ${wanted.target}`);
    if (!stats) return;
    const { content } = wanted;
    if (content && found !== 'file') this.#evaluation.warnings.push(`it is a ${found}, so its content is left alone`);
    else if (content && !(await hasContent(directory, name, stats.size, content, this.#context))) {
      const shows = this.#context.showDiff && this.#settings.attributes.show_diff !== false;
      const diff = shows ? await diffOf(contentAt(directory, name, stats.size), content) : undefined;
      return this.#put(entry, 'file', wanted.summary ?? 'replace content', diff);
    }
    const isAsDeclared = content ? found === 'file' : kind === 'link' || kind === 'directory';
    if (recorder?.inventory.isAdopting && isAsDeclared) await recorder.adopt(directory, name);
    return this.#adjust(entry, stats);
  }

  /** Set if the file has a secret, and the catalog gives it no mode. */
  get #privacy(): Privacy | undefined {
    const { privacy, mode } = this.#settings;
    return mode ? undefined : privacy;
  }

  /**
   * Makes an existing file private before a secret goes into it or its backup, and returns its new stats. This is not
   * reported as a change, since the service that the resource notifies has nothing new to read.
   */
  makePrivate(directory: Directory, name: string): Stats | undefined {
    const stats = directory.stat(name);
    const privacy = this.#privacy;
    if (!privacy || !stats?.isFile() || this.#evaluation.noop) return stats;
    const before = { uid: stats.uid, gid: stats.gid, mode: stats.mode & 0o7777 };
    const { gid, mode } = restrictAccess(before, privacy, this.#context.unit?.owner);
    if (gid === before.gid && mode === before.mode) return stats;
    this.#context.inventory?.putBeforeSecret(directory.pathOf(name), this.#settings.recorder?.claim, before);
    directory.setPermissions(name, { gid: gid === before.gid ? undefined : gid, mode });
    this.#evaluation.warnings.push(`${directory.pathOf(name)} gets a secret, so its mode is now ${formatMode(mode)}`);
    return directory.stat(name);
  }

  /** The permissions of a file that is about to be written, made private if it holds a secret. */
  #restricted(permissions: Permissions): Permissions {
    const privacy = this.#privacy;
    if (!privacy) return permissions;
    const { uid = process.getuid?.() ?? 0, gid = process.getgid?.() ?? 0, mode = 0o644 } = permissions;
    const access = restrictAccess({ uid, gid, mode }, privacy, this.#context.unit?.owner);
    return { ...permissions, gid: access.gid === gid ? permissions.gid : access.gid, mode: access.mode };
  }

  /** The prefix for a message about an entry below the resource's own path. Empty for that path itself. */
  #labelOf({ directory, name }: Entry): string {
    const { path } = this.#settings;
    const below = name === '.' ? '' : directory.pathOf(name).slice(path === '/' ? 1 : path.length + 1);
    return below && `${below}: `;
  }

  #change(entry: Entry, message: string, act: () => unknown, diff?: string): Promise<void> {
    return this.#evaluation.change({ message: this.#labelOf(entry) + message, diff }, async () => {
      try {
        await act();
      } catch (error) {
        const { directory, name } = entry;
        if (errnoOf(error) === 'ENOENT' && !directory.stat('.')) throw missingDirectory(directory, name);
        throw explain(error, `change ${directory.pathOf(name)}`);
      }
    });
  }

  /** The permissions that the resource and its source ask of an entry whose mode is `current`. */
  #asked({ kept }: Wanted, current: number | undefined, isDirectory: boolean): Permissions {
    const { mode, ownership } = this.#settings;
    return {
      uid: ownership.uid ?? kept?.uid,
      gid: ownership.gid ?? kept?.gid,
      mode: mode?.(current ?? (isDirectory ? 0o755 : 0o644), isDirectory) ?? kept?.mode,
    };
  }

  /** The record from which the permissions go back that the resource no longer sets. */
  #accessRecord({ directory, name, recorder }: Entry): PathRecord | undefined {
    const record = recorder?.inventory.path(directory.pathOf(name));
    return record?.access && !this.#settings.privacy && !this.#settings.isShared ? record : undefined;
  }

  /** Adds to `asked` the permissions that go back, for an entry whose content is the declared one. */
  #withRestored(entry: Entry, stats: Stats, asked: Permissions): Permissions {
    const record = this.#accessRecord(entry);
    return record ? { ...asked, ...accessToRestore(record, stats, asked) } : asked;
  }

  #differences(stats: Stats, { uid = stats.uid, gid = stats.gid, mode }: Permissions): string[] {
    const { owner, group } = this.#settings.attributes;
    const differences = [];
    if (uid !== stats.uid) differences.push(`owner ${stats.uid} -> ${owner ?? uid}`);
    if (gid !== stats.gid) differences.push(`group ${stats.gid} -> ${group ?? gid}`);
    if (mode !== undefined && mode !== (stats.mode & 0o7777) && !stats.isSymbolicLink()) {
      differences.push(`mode ${formatMode(stats.mode)} -> ${formatMode(mode)}`);
    }
    return differences;
  }

  async #adjust(entry: Entry, stats: Stats): Promise<void> {
    const { directory, name, wanted, recorder } = entry;
    const declared = this.#asked(wanted, stats.mode, kindOf(stats) === 'directory');
    const record = this.#accessRecord(entry);
    const hasDeclaredContent = wanted.content && this.#settings.attributes.replace !== false;
    let asked = this.#withRestored(entry, stats, declared);
    if (record && !hasDeclaredContent) {
      const place = { directory, name, stats };
      asked = { ...declared, ...(await safeAccessToRestore(record, place, declared, this.#context, this.#evaluation)) };
    }
    const differences = this.#differences(stats, asked);
    if (differences.length === 0) return;
    return this.#change(entry, differences.join(', '), async () => {
      await recorder?.beforeAccess(directory, name, stats, declared);
      directory.setPermissions(name, asked);
    });
  }

  async #remove(entry: Entry): Promise<void> {
    if (entry.stats?.isDirectory() && !this.#settings.attributes.force) {
      // Puppet counts this as a change, and manifests that move here must notify as they did.
      return this.#change(entry, 'keep directory, since only force removes one', () => {});
    }
    await this.#change(entry, `remove ${kindOf(entry.stats)}`, async () => {
      await entry.recorder?.beforeReplace(entry.directory, entry.name, ABSENT);
      await this.#backUp(entry);
      await this.#clear(entry);
    });
  }

  async #clear({ directory, name, stats }: Entry): Promise<void> {
    if (stats?.isDirectory()) this.#evaluation.altered = true;
    await directory.remove(name, this.#context);
    if (stats) this.#context.fsyncs.add(directory.pathOf(name), stats.dev);
  }

  /** Creates or replaces the entry. It is built under a temporary name, and then renamed into place. */
  async #put(entry: Entry, kind: 'file' | 'directory' | 'link', message: string, diff?: string): Promise<void> {
    const { directory, name, stats, wanted } = entry;
    if (stats?.isDirectory() && !this.#settings.attributes.force) {
      const why = `it is a directory; set force to replace it with a ${kind}`;
      throw new BilletError('failed', `cannot change ${directory.pathOf(name)}: ${why}`);
    }
    const old = kindOf(stats) === kind ? stats : undefined;
    const declared = this.#asked(wanted, old?.mode, kind === 'directory');
    const asked = old ? this.#withRestored(entry, old, declared) : declared;
    const unitOwner = this.#context.isInUnit(directory.path) ? this.#context.unit?.owner : undefined;
    const previous = old && (isRoot() || old.uid === process.getuid?.()) ? old : undefined;
    const unasked = {
      uid: previous?.uid ?? wanted.initial?.uid ?? unitOwner?.uid,
      gid: previous?.gid ?? wanted.initial?.gid ?? unitOwner?.gid,
      mode: old ? old.mode & 0o7777 : wanted.initial?.mode,
    };
    const permissions = {
      uid: asked.uid ?? unasked.uid,
      gid: asked.gid ?? unasked.gid,
      mode: asked.mode ?? unasked.mode,
    };
    const build = (temporary: string): Promise<void> | void => {
      if (kind === 'file') return this.#write(entry, temporary, wanted.content, this.#restricted(permissions), true);
      if (kind === 'directory') return directory.makeDirectory(temporary, permissions);
      symlinkSync(wanted.target ?? '', directory.at(temporary));
      if ((permissions.uid ?? permissions.gid) !== undefined) directory.setPermissions(temporary, permissions);
    };
    const replace = (): Promise<void> =>
      this.#renameIntoPlace(directory, name, async (temporary) => {
        await build(temporary);
        await this.#recordPut(entry, kind, declared, unasked);
        await this.#backUp(entry);
        if (stats && (stats.isDirectory() || kind === 'directory')) await this.#clear(entry);
      });
    const details = kind === 'link' && !old ? [`to ${wanted.target}`] : [];
    const text = [[message, ...details].join(' '), ...(old ? this.#differences(old, asked) : [])].join(', ');
    await this.#change(entry, text, replace, diff);
  }

  async #recordPut(entry: Entry, kind: string, asked: Permissions, unasked: Permissions): Promise<void> {
    const { directory, name, wanted, recorder } = entry;
    if (!recorder) return;
    if (kind === 'directory') return recorder.beforeReplace(directory, name, DIRECTORY);
    if (kind === 'link') return recorder.beforeReplace(directory, name, `link ${wanted.target}`);
    if (!wanted.content) return recorder.beforeReplace(directory, name, EMPTY_FILE);
    const fingerprint = `file ${await digestOf(wanted.content, 'sha256', this.#context)}`;
    // A file that the service is to fill keeps its permissions when the resource stops setting them.
    if (this.#settings.attributes.replace === false) return recorder.beforeReplace(directory, name, fingerprint);
    const { uid = process.geteuid?.(), gid = process.getegid?.(), mode = 0o644 } = unasked;
    return recorder.beforeReplace(directory, name, fingerprint, { asked, unasked: { uid, gid, mode } });
  }

  async #renameIntoPlace(
    directory: Directory,
    name: string,
    build: (temporary: string) => Promise<void>,
  ): Promise<void> {
    const temporary = await directory.temporaryName(this.#context);
    try {
      await build(temporary);
      renameSync(directory.at(temporary), directory.at(name));
    } catch (error) {
      await directory.remove(temporary);
      throw error;
    }
  }

  async #write(
    { directory, name }: Entry,
    temporary: string,
    content: Content | undefined,
    permissions: Permissions,
    validate: boolean,
  ): Promise<void> {
    const fd = openSync(directory.at(temporary), 'wx', 0o600);
    try {
      await writeContent(fd, content ?? contentOf(''), this.#context);
      setPermissions(fd, { ...permissions, mode: permissions.mode ?? 0o644 });
      this.#context.fsyncs.add(directory.pathOf(name), fstatSync(fd).dev);
    } finally {
      closeSync(fd);
    }
    const { validate_cmd: command, validate_replacement: placeholder = '%' } = this.#settings.attributes;
    if (!validate || !command || !content) return;
    const result = await this.#evaluation.run(withPath(command, placeholder, directory.pathOf(temporary)), {
      cwd: this.#context.unit?.dir,
      env: userEnv(this.#context),
      timeout: VALIDATE_TIMEOUT_MS,
    });
    if (result.code !== 0) throw commandFailure(`cannot use the new ${directory.pathOf(name)}: validate_cmd`, result);
  }

  async #backUp(entry: Entry): Promise<void> {
    const { directory, name, stats } = entry;
    const { backup = 'false' } = this.#settings.attributes;
    if (backup === 'false' || !stats || stats.isSymbolicLink()) return;
    if (!stats.isFile()) {
      await directory.remove(name + backup, this.#context);
      return renameSync(directory.at(name), directory.at(name + backup));
    }
    const permissions = { mode: stats.mode & 0o7777, ...(isRoot() && { uid: stats.uid, gid: stats.gid }) };
    await this.#renameIntoPlace(directory, name + backup, (temporary) =>
      this.#write(
        { ...entry, name: name + backup },
        temporary,
        contentAt(directory, name, stats.size),
        permissions,
        false,
      ),
    );
  }
}
