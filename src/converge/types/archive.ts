import { existsSync, mkdirSync, rmSync, statSync } from 'node:fs';
import { dirname, join } from 'node:path';
import type { Reference } from '../../model/catalog/catalog.ts';
import { BilletError, isBilletError, messageOf } from '../../model/errors.ts';
import { same } from '../../model/value.ts';
import { StateFile } from '../../system/files/files.ts';
import { Builds } from '../archive/builds/builds.ts';
import { checkDestination, isSharedDirectory } from '../archive/destination.ts';
import { HistoryFile } from '../archive/history-file.ts';
import { type History, type Manifest, manifestOf } from '../archive/manifest.ts';
import { archiveEntries, directoryEntries } from '../archive/unpack/entries.ts';
import { unpack } from '../archive/unpack/unpack.ts';
import { type Release, updateDirectory } from '../archive/update.ts';
import { contentAt, contentOf, digestOf } from '../disk/content.ts';
import type { Ownership } from '../disk/directory.ts';
import { type Directory, missingDirectory, openDirectory } from '../disk/directory.ts';
import { explain } from '../disk/errors.ts';
import { FsyncBatch } from '../disk/fsync-batch.ts';
import { entryName, isWithin } from '../disk/paths.ts';
import { type Claim, type Declaration, DIRECTORY } from '../inventory/records.ts';
import { ownershipOf } from '../os/accounts.ts';
import { formatReference } from '../report.ts';
import { type AttributesOf, refuse } from '../resource/attributes.ts';
import { accountsNamed, creatorsOf, parentOf } from '../resource/autorequire.ts';
import type { Evaluation } from '../resource/evaluation.ts';
import type { DeclaredResource, IsDeclared, PreparedResource, ResourceType } from '../resource/resource-type.ts';
import type { RunContext } from '../resource/run-context.ts';
import { discardDownload } from '../sources/download.ts';
import { openSource, readSource, type SourceEntry } from '../sources/open.ts';
import { formatSource, isUrl } from '../sources/url.ts';
import { rebaseRecords, undoArchive } from '../undo/archive.ts';
import type { Undoing } from '../undo/undoing.ts';

type Attributes = AttributesOf<'archive'>;

interface Version {
  /** A hash of the source's content; or of its URL, when that is all that is known. */
  digest: string;
  /** A hash of the source's sizes and times. While it is unchanged, the source need not be read again. */
  signature?: string;
}

/** What was last unpacked in a directory. */
interface Stamp extends Version {
  settings: { strip: number } & Ownership;
  empty: boolean;
  /**
   * The paths in the directory whose content the last run's catalog set. A rollback's catalog may no longer name them.
   */
  declared: string[];
}

async function stateOf(
  directory: string,
  context: RunContext,
): Promise<{ record: StateFile<Partial<Stamp>>; historyFile: HistoryFile }> {
  const name = join(context.stateDir, `archive-${await digestOf(contentOf(directory), 'sha256', context)}`);
  return { record: new StateFile(`${name}.json`, 1), historyFile: new HistoryFile(`${name}.files.json`) };
}

async function undo(dropped: Declaration, undoing: Undoing): Promise<void> {
  const path = dropped.path as string;
  const name = undoing.context.shortPath(path);
  if (undoing.handOver(dropped, undoing.inventory.path(path))) return undoing.keep(name, 'shared');
  const { record, historyFile } = await stateOf(path, undoing.context);
  // 0.1.0 wrote a stamp and no list of files.
  if (!existsSync(historyFile.path) && existsSync(record.path)) return undoing.keep(name, 'unknown');
  await undoArchive(path, historyFile, () => rmSync(record.path, { force: true }), undoing);
}

class Archive implements PreparedResource {
  readonly identity: string;
  readonly claim: Claim;
  readonly #reference: string;
  readonly #attributes: Attributes;
  readonly #source: string;
  readonly #sha256: string | undefined;
  readonly #context: RunContext;

  constructor({ title, attributes }: DeclaredResource<Attributes>, context: RunContext) {
    const { path = title, source = [], sha256, strip = 0 } = attributes;
    const [only, ...others] = source;
    if (only === undefined || others.length > 0) refuse('it needs one source: a URL, an archive or a directory');
    this.identity = context.absolute('path', path);
    this.claim = { key: `archive:${this.identity}`, covers: 'archive', path: this.identity };
    this.#reference = formatReference({ type: 'archive', title });
    this.#attributes = attributes;
    this.#source = readSource(only, context);
    this.#sha256 = sha256?.toLowerCase();
    this.#context = context;
    if (sha256 !== undefined && !/^[0-9a-f]{64}$/i.test(sha256)) refuse('sha256 must be 64 hexadecimal digits');
    if (!Number.isInteger(strip)) refuse('strip must be a whole number');
    const holdsOurs = isWithin(this.identity, context.unit?.dir ?? '/') || isWithin(this.identity, context.stateDir);
    if (holdsOurs || isSharedDirectory(this.identity)) {
      refuse(`${this.identity} holds the files of other programs; give the archive a directory of its own`);
    }
    if (isWithin(this.identity, this.#source) || isWithin(this.#source, this.identity)) {
      refuse('its source and its directory must not lie one inside the other');
    }
    context.managedPaths.add(this.identity);
  }

  autorequires(isDeclared: IsDeclared): Reference[] {
    const { owner, group } = this.#attributes;
    const source = isUrl(this.#source) ? [] : creatorsOf(this.#source);
    return [...parentOf(this.identity, isDeclared), ...source, ...accountsNamed(owner, group)];
  }

  async sync(evaluation: Evaluation): Promise<void> {
    try {
      await this.#sync(evaluation);
    } catch (error) {
      const action = `unpack ${formatSource(this.#source)} in ${this.identity}`;
      const explained = explain(error, action);
      throw isBilletError(explained) ? explained : new BilletError('failed', `cannot ${action}: ${messageOf(error)}`);
    }
  }

  async #sync(evaluation: Evaluation): Promise<void> {
    const context = this.#context;
    const named = await ownershipOf(context, this.#attributes, evaluation.noop);
    const unitOwner = context.isInUnit(this.identity) ? context.unit?.owner : undefined;
    const { strip = 0 } = this.#attributes;
    const settings = { strip, uid: named.uid ?? unitOwner?.uid, gid: named.gid ?? unitOwner?.gid };
    const { record, historyFile } = await stateOf(this.identity, context);
    const stamp = record.read() ?? {};
    const found = await this.#look();
    evaluation.found = { ensure: found, digest: stamp.digest ?? null };
    if (context.inventory?.isAdopting) {
      if (found !== 'absent' && context.isInUnit(this.identity)) context.inventory.putHolder(this.identity, DIRECTORY);
      return;
    }

    const builds = context.shared(Builds);
    const unpacked = { directory: this.identity, reference: this.#reference, historyFile };
    // 0.1.0 wrote a stamp and no history.
    const unlisted: History | undefined =
      stamp.digest !== undefined && !existsSync(historyFile.path)
        ? { last: new Map(), interrupted: [], releases: [stamp.digest], unpackedBy: statSync(record.path).mtimeMs }
        : undefined;
    if (unlisted && !evaluation.noop) await builds.inherit({ ...unpacked, release: stamp.digest as string }, context);

    const version = await this.#version(stamp);
    const declared = context.declaredContent.below(this.identity);
    const declaredBefore = stamp.declared ?? [];
    const intact = found === 'present' || (found === 'empty' && stamp.empty);
    if (intact && stamp.digest === version.digest && same(stamp.settings, settings)) {
      builds.addArchive({ ...unpacked, release: version.digest });
      if (evaluation.noop) return;
      if (unlisted) historyFile.write(await this.#recoverManifest(unlisted, settings, evaluation));
      if (stamp.signature !== version.signature || !same(declared, declaredBefore)) {
        record.write({ ...stamp, ...version, declared });
      }
      return;
    }
    await evaluation.change(
      `unpack ${isUrl(this.#source) ? formatSource(this.#source) : entryName(this.#source)}`,
      async () => {
        mkdirSync(context.stateDir, { recursive: true, mode: 0o700 });
        const beforeChange = (): void => {
          if (unlisted) historyFile.write(unlisted);
          // From here on, a crash must not leave the old stamp on the new content.
          record.write({ declared: declaredBefore });
          evaluation.altered = true;
        };
        await this.#withRelease(settings, async (release) => {
          await updateDirectory(entryName(this.identity), release, {
            digest: version.digest,
            history: unlisted ?? historyFile.read(),
            historyFile,
            declaredBefore,
            ownership: { uid: settings.uid, gid: settings.gid },
            context,
            beforeChange,
            beforeSteps: (update) => rebaseRecords(update, context),
            warn: (message) => evaluation.warnings.push(message),
          });
          record.write({ ...version, settings, empty: release.manifest.size === 0, declared });
        });
        builds.addArchive({ ...unpacked, release: version.digest });
      },
    );
  }

  /** Completes the history of a directory that 0.1.0 unpacked without a manifest, by reading the same source again. */
  async #recoverManifest(unlisted: History, settings: Stamp['settings'], evaluation: Evaluation): Promise<History> {
    try {
      const last = await this.#withRelease(settings, async ({ manifest }) => manifest);
      return { ...unlisted, last, unpackedBy: undefined };
    } catch (error) {
      this.#context.signal?.throwIfAborted();
      // The directory is as it should be, so a source that has gone is no reason to fail the unit.
      const cause = messageOf(explain(error, 'unpack it'));
      evaluation.warnings.push(`cannot list what it brought, so the next archive will remove none of it: ${cause}`);
      return unlisted;
    }
  }

  #hash(text: string): Promise<string> {
    return digestOf(contentOf(text), 'sha256', this.#context);
  }

  async #look(): Promise<'absent' | 'empty' | 'present'> {
    const parent = openDirectory(this.#context, dirname(this.identity));
    const name = entryName(this.identity);
    try {
      if (!parent?.stat(name)?.isDirectory()) return 'absent';
      return await parent.within(name, async (directory) => (directory.list().length > 0 ? 'present' : 'empty'));
    } finally {
      parent?.close();
    }
  }

  async #withSource<T>(use: (origin: SourceEntry) => Promise<T>): Promise<T> {
    const source = this.#source;
    const origin = await openSource(source, true, this.#context);
    if (!origin) throw new BilletError('not-found', `cannot find the source ${formatSource(source)}`);
    try {
      if (!origin.stats.isFile() && !origin.stats.isDirectory())
        throw new Error('it is neither a file nor a directory');
      return await use(origin);
    } finally {
      origin.directory.close();
      if (isUrl(source)) discardDownload(origin.directory.pathOf(origin.name));
    }
  }

  async #version(stamp: Partial<Stamp>): Promise<Version> {
    if (this.#sha256) return { digest: this.#sha256 };
    if (isUrl(this.#source)) return { digest: await this.#hash(this.#source) };
    return this.#withSource(async (origin) => {
      const { directory, name, stats } = origin;
      const marks = [`${stats.ino} ${stats.size} ${stats.ctimeMs}`];
      if (stats.isDirectory()) {
        for (const entry of directoryEntries(directory, name)) {
          marks.push(`${entry.stats.ino} ${entry.stats.size} ${entry.stats.ctimeMs}`);
          await this.#context.yieldIfDue();
        }
      }
      const signature = await this.#hash(marks.join());
      const known = stamp.signature === signature ? stamp.digest : undefined;
      return { signature, digest: known ?? (await this.#digest(origin)) };
    });
  }

  async #digest({ directory, name, stats }: SourceEntry): Promise<string> {
    if (stats.isFile()) return digestOf(contentAt(directory, name, stats.size), 'sha256', this.#context);
    const members = [];
    for (const entry of directoryEntries(directory, name)) {
      const content = entry.kind === 'file' && {
        size: entry.stats.size,
        chunks: () => entry.bytes as Iterable<Buffer>,
      };
      const digest = content && (await digestOf(content, 'sha256', this.#context));
      members.push([entry.path, entry.kind, entry.mode, entry.kind === 'link' ? entry.target : digest]);
    }
    return this.#hash(JSON.stringify(members));
  }

  async #verify(origin: SourceEntry): Promise<void> {
    if (!this.#sha256) return;
    if (origin.stats.isDirectory()) throw new Error('it is a directory, which has no sha256; leave that out');
    const actual = await this.#digest(origin);
    if (actual !== this.#sha256) throw new Error(`its sha256 is ${actual}, not ${this.#sha256}`);
  }

  /** Unpacks the source beside the archive's directory, calls `use`, and removes what is left. */
  #withRelease<T>(settings: Stamp['settings'], use: (release: Release) => Promise<T>): Promise<T> {
    const context = this.#context;
    const name = entryName(this.identity);
    return this.#withSource(async (origin) => {
      await this.#verify(origin);
      const parent = openDirectory(context, dirname(this.identity), true) as Directory;
      if (!parent.stat('.')) throw missingDirectory(parent, name);
      const temporary = await parent.temporaryName(context);
      try {
        checkDestination(parent, name);
        mkdirSync(parent.at(temporary), 0o700);
        return await parent.within(temporary, async (staging) => {
          const stats = staging.stat('.');
          if (stats?.uid !== process.geteuid?.() || !stats || stats.mode & 0o077 || staging.list().length > 0) {
            throw new Error('something else took the place of its staging directory');
          }
          mkdirSync(staging.at(name), 0o700);
          const manifest = await staging.within(name, (directory) =>
            this.#unpack(origin, directory, stats.dev, settings),
          );
          return use({ parent, staging, manifest });
        });
      } finally {
        await parent.remove(temporary).finally(() => parent.close());
      }
    });
  }

  async #unpack(
    origin: SourceEntry,
    directory: Directory,
    device: number,
    settings: Stamp['settings'],
  ): Promise<Manifest> {
    const { strip, ...ownership } = settings;
    const isDirectory = origin.stats.isDirectory();
    const entries = (isDirectory ? directoryEntries : archiveEntries)(origin.directory, origin.name);
    const made = await unpack(entries, directory, { strip, ownership, context: this.#context });
    if (made.length === 0 && (strip > 0 || !isDirectory)) {
      throw new Error(strip > 0 ? `nothing is left of it with strip ${strip}` : 'it is empty');
    }
    directory.setPermissions('.', { ...ownership, mode: 0o755 });
    const fsyncs = new FsyncBatch();
    for (const path of made) fsyncs.add(directory.pathOf(path), device);
    await fsyncs.flush();
    return manifestOf(directory, this.#context);
  }
}

export const archive: ResourceType<Attributes> = {
  prepare: (declared, context) => new Archive(declared, context),
  undo,
  identify: (name, context) => context.locate(name),
};
