import { existsSync, mkdirSync } from 'node:fs';
import { join } from 'node:path';
import type { Reference } from '../../model/catalog/catalog.ts';
import { BilletError, isBilletError, messageOf } from '../../model/errors.ts';
import { same } from '../../model/value.ts';
import { StateFile } from '../../system/files/files.ts';
import { checkDestination, isSharedFolder } from '../archive/destination.ts';
import { HistoryFile } from '../archive/history-file.ts';
import { type Manifest, manifestOf } from '../archive/manifest.ts';
import { archiveEntries, folderEntries } from '../archive/unpack/entries.ts';
import { unpack } from '../archive/unpack/unpack.ts';
import { type Release, updateFolder } from '../archive/update.ts';
import { contentAt, contentOf, digestOf } from '../disk/content.ts';
import { explain } from '../disk/errors.ts';
import { type Folder, missingFolder, openFolder } from '../disk/folder.ts';
import { Unsynced } from '../disk/fsync-batch.ts';
import { folderOf, isWithin, lastName, makersOf, parentOf } from '../disk/paths.ts';
import { accountsNamed, type Ownership, ownershipOf } from '../os/accounts.ts';
import { type AttributesOf, refuse } from '../resource/attributes.ts';
import type { Visit } from '../resource/evaluation.ts';
import type { Declared, Has, Managed, ResourceType } from '../resource/resource-type.ts';
import type { Host } from '../resource/run-context.ts';
import { discardDownload, formatSource, isUrl, readSource } from '../sources/download.ts';
import { type Origin, openOrigin } from '../sources/open.ts';

type Attributes = AttributesOf<'archive'>;

interface Version {
  /** Of the source's content; or of its URL, when that is all that is known. */
  digest: string;
  /** Of the source's sizes and times. While it holds, the source need not be read again. */
  signature?: string;
}

/** What was last unpacked in a folder. */
interface Stamp extends Version {
  settings: { strip: number } & Ownership;
  empty: boolean;
}

class Archive implements Managed {
  readonly identity: string;
  readonly #attributes: Attributes;
  readonly #source: string;
  readonly #sha256: string | undefined;
  readonly #host: Host;

  constructor({ title, attributes }: Declared<Attributes>, host: Host) {
    const { path = title, source = [], sha256, strip = 0 } = attributes;
    const [only, ...others] = source;
    if (only === undefined || others.length > 0) refuse('it needs one source: a URL, an archive or a folder');
    this.identity = host.absolute('path', path);
    this.#attributes = attributes;
    this.#source = readSource(only, host);
    this.#sha256 = sha256?.toLowerCase();
    this.#host = host;
    if (sha256 !== undefined && !/^[0-9a-f]{64}$/i.test(sha256)) refuse('sha256 must be 64 hexadecimal digits');
    if (!Number.isInteger(strip)) refuse('strip must be a whole number');
    const holdsOurs = isWithin(this.identity, host.unit?.dir ?? '/') || isWithin(this.identity, host.stateDir);
    if (holdsOurs || isSharedFolder(this.identity)) {
      refuse(`${this.identity} holds the files of other programs; give the archive a folder of its own`);
    }
    if (isWithin(this.identity, this.#source) || isWithin(this.#source, this.identity)) {
      refuse('its source and its folder must not lie one inside the other');
    }
    host.managedPaths.add(this.identity);
  }

  follows(has: Has): Reference[] {
    const { owner, group } = this.#attributes;
    const source = isUrl(this.#source) ? [] : makersOf(this.#source);
    return [...parentOf(this.identity, has), ...source, ...accountsNamed(owner, group)];
  }

  async sync(visit: Visit): Promise<void> {
    try {
      await this.#sync(visit);
    } catch (error) {
      const action = `unpack ${formatSource(this.#source)} in ${this.identity}`;
      const explained = explain(error, action);
      throw isBilletError(explained) ? explained : new BilletError('failed', `cannot ${action}: ${messageOf(error)}`);
    }
  }

  async #sync(visit: Visit): Promise<void> {
    const host = this.#host;
    const named = await ownershipOf(host, this.#attributes, visit.noop);
    const unitOwner = host.isInUnit(this.identity) ? host.unit?.owner : undefined;
    const { strip = 0 } = this.#attributes;
    const settings = { strip, uid: named.uid ?? unitOwner?.uid, gid: named.gid ?? unitOwner?.gid };
    const stateName = join(host.stateDir, `archive-${await this.#hash(this.identity)}`);
    const record = new StateFile<Partial<Stamp>>(`${stateName}.json`, 1);
    const historyFile = new HistoryFile(`${stateName}.files.json`);
    const stamp = record.read() ?? {};
    const found = await this.#look();
    visit.found = { ensure: found, digest: stamp.digest ?? null };

    const version = await this.#version(stamp);
    const intact = found === 'present' || (found === 'empty' && stamp.empty);
    if (intact && stamp.digest === version.digest && same(stamp.settings, settings)) {
      if (stamp.signature !== version.signature && !visit.noop) record.write({ ...stamp, ...version });
      if (!existsSync(historyFile.path) && !visit.noop) {
        historyFile.write({ last: await this.#recoverManifest(settings, visit), interrupted: [] });
      }
      return;
    }
    await visit.change(
      `unpack ${isUrl(this.#source) ? formatSource(this.#source) : lastName(this.#source)}`,
      async () => {
        mkdirSync(host.stateDir, { recursive: true, mode: 0o700 });
        const beforeChange = (): void => {
          // From here on, a crash must not leave the old stamp on the new content.
          record.write({});
          visit.altered = true;
        };
        const warn = (message: string): unknown => visit.warnings.push(message);
        const ownership = { uid: settings.uid, gid: settings.gid };
        await this.#withRelease(settings, async (release) => {
          await updateFolder(lastName(this.identity), release, { historyFile, ownership, host, beforeChange, warn });
          record.write({ ...version, settings, empty: release.manifest.size === 0 });
        });
      },
    );
  }

  /** For a folder that was unpacked with no manifest, as 0.1.0 did it: reads the same source again to make one. */
  async #recoverManifest(settings: Stamp['settings'], visit: Visit): Promise<Manifest> {
    try {
      return await this.#withRelease(settings, async ({ manifest }) => manifest);
    } catch (error) {
      this.#host.signal?.throwIfAborted();
      // The folder is as it should be, so a source that has gone is no reason to fail the unit.
      const cause = messageOf(explain(error, 'unpack it'));
      visit.warnings.push(`cannot list what it brought, so the next archive will remove none of it: ${cause}`);
      return new Map();
    }
  }

  #hash(text: string): Promise<string> {
    return digestOf(contentOf(text), 'sha256', this.#host);
  }

  async #look(): Promise<'absent' | 'empty' | 'present'> {
    const parent = openFolder(this.#host, folderOf(this.identity));
    const name = lastName(this.identity);
    try {
      if (!parent?.stat(name)?.isDirectory()) return 'absent';
      return await parent.within(name, async (folder) => (folder.list().length > 0 ? 'present' : 'empty'));
    } finally {
      parent?.close();
    }
  }

  async #withOrigin<T>(use: (origin: Origin) => Promise<T>): Promise<T> {
    const source = this.#source;
    const origin = await openOrigin(source, true, this.#host);
    if (!origin) throw new BilletError('not-found', `cannot find the source ${formatSource(source)}`);
    try {
      if (!origin.stats.isFile() && !origin.stats.isDirectory()) throw new Error('it is neither a file nor a folder');
      return await use(origin);
    } finally {
      origin.folder.close();
      if (isUrl(source)) discardDownload(origin.folder.pathOf(origin.name));
    }
  }

  async #version(stamp: Partial<Stamp>): Promise<Version> {
    if (this.#sha256) return { digest: this.#sha256 };
    if (isUrl(this.#source)) return { digest: await this.#hash(this.#source) };
    return this.#withOrigin(async (origin) => {
      const { folder, name, stats } = origin;
      const marks = [`${stats.ino} ${stats.size} ${stats.ctimeMs}`];
      for (const entry of stats.isDirectory() ? folderEntries(folder, name) : []) {
        marks.push(`${entry.stats.ino} ${entry.stats.size} ${entry.stats.ctimeMs}`);
        await this.#host.breathe();
      }
      const signature = await this.#hash(marks.join());
      const known = stamp.signature === signature ? stamp.digest : undefined;
      return { signature, digest: known ?? (await this.#digest(origin)) };
    });
  }

  async #digest({ folder, name, stats }: Origin): Promise<string> {
    if (stats.isFile()) return digestOf(contentAt(folder, name, stats.size), 'sha256', this.#host);
    const members = [];
    for (const entry of folderEntries(folder, name)) {
      const content = entry.kind === 'file' && {
        size: entry.stats.size,
        chunks: () => entry.bytes as Iterable<Buffer>,
      };
      const digest = content && (await digestOf(content, 'sha256', this.#host));
      members.push([entry.path, entry.kind, entry.mode, entry.kind === 'link' ? entry.target : digest]);
    }
    return this.#hash(JSON.stringify(members));
  }

  async #verify(origin: Origin): Promise<void> {
    if (!this.#sha256) return;
    if (origin.stats.isDirectory()) throw new Error('it is a folder, which has no sha256; leave that out');
    const actual = await this.#digest(origin);
    if (actual !== this.#sha256) throw new Error(`its sha256 is ${actual}, not ${this.#sha256}`);
  }

  /** Unpacks the source beside the archive's folder, for the length of `use`. */
  #withRelease<T>(settings: Stamp['settings'], use: (release: Release) => Promise<T>): Promise<T> {
    const host = this.#host;
    const name = lastName(this.identity);
    return this.#withOrigin(async (origin) => {
      await this.#verify(origin);
      const parent = openFolder(host, folderOf(this.identity), true) as Folder;
      if (!parent.stat('.')) throw missingFolder(parent, name);
      const temporary = await parent.temporaryName(host);
      try {
        checkDestination(parent, name);
        mkdirSync(parent.at(temporary), 0o700);
        return await parent.within(temporary, async (staging) => {
          const stats = staging.stat('.');
          if (stats?.uid !== process.geteuid?.() || !stats || stats.mode & 0o077 || staging.list().length > 0) {
            throw new Error('something else took the place of its staging folder');
          }
          mkdirSync(staging.at(name), 0o700);
          const manifest = await staging.within(name, (folder) => this.#unpack(origin, folder, stats.dev, settings));
          return use({ parent, staging, manifest });
        });
      } finally {
        await parent.remove(temporary).finally(() => parent.close());
      }
    });
  }

  async #unpack(origin: Origin, folder: Folder, device: number, settings: Stamp['settings']): Promise<Manifest> {
    const { strip, ...ownership } = settings;
    const isFolder = origin.stats.isDirectory();
    const entries = (isFolder ? folderEntries : archiveEntries)(origin.folder, origin.name);
    const made = await unpack(entries, folder, { strip, ownership, host: this.#host });
    if (made.length === 0 && (strip > 0 || !isFolder)) {
      throw new Error(strip > 0 ? `nothing is left of it with strip ${strip}` : 'it is empty');
    }
    folder.setPermissions('.', { ...ownership, mode: 0o755 });
    const unsynced = new Unsynced();
    for (const path of made) unsynced.add(folder.pathOf(path), device);
    await unsynced.flush();
    return manifestOf(folder, this.#host);
  }
}

export const archive: ResourceType<Attributes> = {
  prepare: (declared, host) => new Archive(declared, host),
  identify: (name, host) => host.locate(name),
};
