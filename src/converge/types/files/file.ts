import { existsSync, realpathSync } from 'node:fs';
import { dirname } from 'node:path';
import type { Reference } from '../../../model/catalog/catalog.ts';
import { SELINUX_LABELS } from '../../../model/catalog/resource-types.ts';
import { BilletError } from '../../../model/errors.ts';
import { increase } from '../../../model/util/collections.ts';
import { type Content, contentAt, contentOf, digestOf } from '../../disk/content.ts';
import { type Directory, openDirectory } from '../../disk/directory.ts';
import { explain } from '../../disk/errors.ts';
import { type ModeRule, parseMode } from '../../disk/mode.ts';
import { entryName } from '../../disk/paths.ts';
import { PathRecorder } from '../../inventory/path-recorder.ts';
import type { Claim } from '../../inventory/records.ts';
import { ownershipOf } from '../../os/accounts.ts';
import { type AttributesOf, refuse } from '../../resource/attributes.ts';
import { accountsNamed, creatorsOf, parentOf } from '../../resource/autorequire.ts';
import type { Evaluation } from '../../resource/evaluation.ts';
import type { DeclaredResource, IsDeclared, PreparedResource, ResourceType } from '../../resource/resource-type.ts';
import type { RunContext } from '../../resource/run-context.ts';
import { discardDownload } from '../../sources/download.ts';
import { openSource, readSource, type SourceEntry } from '../../sources/open.ts';
import { formatSource, isUrl } from '../../sources/url.ts';
import { EntrySync, type Wanted } from './entry-sync.ts';
import { syncTree, wantedFrom } from './file-tree.ts';
import { undoFile, undoLeftOvers } from './undo-file.ts';

type Attributes = AttributesOf<'file'>;

const LABELS = Object.keys(SELINUX_LABELS);
const KINDS = ['file', 'directory', 'link', 'present', 'absent'] as const;

/** What `ensure`, `content` and `target` ask for between them. */
function readWanted({ ensure, content, target, source }: Attributes): Wanted {
  if ([content, source, target].filter((given) => given !== undefined).length > 1) {
    refuse('it takes only one of content, source and target');
  }
  const kind = ensure === 'false' ? 'absent' : KINDS.find((word) => word === ensure);
  if (ensure !== undefined && !kind) {
    // Puppet takes any other value as a link's target. A bare word is refused, since it is more likely a typo.
    if (/^[a-z]*$/i.test(ensure)) refuse(`ensure must be ${KINDS.join(', ')} or a path to link to, not "${ensure}"`);
    if ((content ?? source ?? target ?? ensure) !== ensure) {
      refuse(`ensure makes it a link to "${ensure}", so it takes no content, source or target`);
    }
    return { kind: 'link', target: ensure };
  }
  if (target !== undefined && kind !== 'absent' && kind !== 'directory' && kind !== 'file') {
    return { kind: 'link', target };
  }
  if (kind === 'link' && !source) refuse('a link needs a target');
  return content === undefined ? { kind } : { kind: kind ?? 'file', content: contentOf(content) };
}

/** How many resources declare each path. A `file` may give the permissions of a `concat`. */
class DeclarationCounts extends Map<string, number> {}

export class File implements PreparedResource {
  readonly identity: string;
  readonly claim: Claim;
  readonly #attributes: Attributes;
  readonly #context: RunContext;
  readonly #wanted: Wanted;
  readonly #mode: ModeRule | undefined;
  readonly #defaultMode: ModeRule | undefined;
  readonly #sources: string[];
  readonly #recurses: boolean;

  /** `defaultMode` is for a file that has no mode of its own, and no secret. */
  constructor(
    { title, attributes, holdsSecret }: DeclaredResource<Attributes>,
    context: RunContext,
    defaultMode?: string,
  ) {
    const { path = title, mode, source = [], backup = 'false', recurse = 'false', checksum_value } = attributes;
    this.identity = context.absolute('path', path);
    this.#attributes = attributes;
    this.#context = context;
    this.#wanted = readWanted(attributes);
    this.#mode = mode === undefined ? undefined : parseMode(mode);
    this.#defaultMode = defaultMode === undefined ? undefined : parseMode(defaultMode);
    this.#sources = source.map((each) => readSource(each, context));
    this.#recurses = recurse !== 'false';
    if (backup !== 'false' && !/^\.[^/]+$/.test(backup)) {
      refuse(`backup to a file bucket ("${backup}") is not supported; give false, or a suffix such as '.bak'`);
    }
    if (this.#recurses && this.#wanted.kind === 'link') refuse('recurse on a link is not supported');
    if (checksum_value !== undefined && source.length === 0) refuse('checksum_value needs a source');
    if (this.identity === '/' && (this.#wanted.kind ?? 'directory') !== 'directory') refuse('/ must stay a directory');
    const label = LABELS.find((name) => name in attributes);
    if (label && existsSync('/sys/fs/selinux/enforce'))
      refuse(`${label} is not supported where SELinux is on; use an exec`);
    context.managedPaths.add(this.identity);
    increase(context.shared(DeclarationCounts), this.identity);
    const { kind, content } = this.#wanted;
    let covers: Claim['covers'] = kind === 'directory' ? 'directory' : 'entry';
    if (this.#recurses && source.length > 0) covers = 'tree';
    if (kind === 'absent') covers = 'absence';
    this.claim = { key: `file:${this.identity}`, covers, path: this.identity };
    if (attributes.replace !== false && (content || source.length > 0 || kind === 'link' || kind === 'absent')) {
      context.declaredContent[this.#recurses ? 'copied' : 'written'].add(this.identity);
    }
    const [namesOwner, namesGroup] = [attributes.owner !== undefined, attributes.group !== undefined];
    context.privateFiles.declare(this.identity, { mode: this.#mode, namesOwner, namesGroup, recurses: this.#recurses });
    if (holdsSecret && this.#wanted.kind !== 'directory') context.privateFiles.add(this.identity, 'written');
  }

  autorequires(isDeclared: IsDeclared): Reference[] {
    const { target } = this.#wanted;
    const { owner, group } = this.#attributes;
    const linked = target?.startsWith('/') ? creatorsOf(target) : [];
    return parentOf(this.identity, isDeclared).concat(linked, accountsNamed(owner, group));
  }

  /** `content` is for a concat, whose content is not known until it is evaluated. */
  async sync(evaluation: Evaluation, content?: Content): Promise<void> {
    const context = this.#context;
    const { owner, group } = this.#attributes;
    const removing = this.#wanted.kind === 'absent';
    const opened: Directory[] = [];
    try {
      const named = !removing && (owner !== undefined || group !== undefined);
      const ownership = named ? await ownershipOf(context, this.#attributes, evaluation.noop) : {};
      const path = this.#realPath();
      const name = entryName(path);
      let directory = openDirectory(context, dirname(path));
      if (directory) opened.push(directory);
      const origins = removing || this.#sources.length === 0 ? [] : await this.#findSources(directory, name, opened);
      let wanted = this.#wanted;
      if (origins[0]) wanted = wantedFrom(origins[0], this.#attributes, context);
      else if (content) wanted = { ...wanted, content };
      if (!directory) {
        evaluation.found = { ensure: 'absent' };
        if (removing || !wanted.kind) return;
        if (evaluation.noop) return await evaluation.changed('create');
        directory = openDirectory(context, dirname(path), true) as Directory;
        opened.push(directory);
      }
      const privacy = removing ? undefined : context.privateFiles.privacyOf(this.identity);
      const mode = this.#mode ?? (privacy ? privacy.mode : this.#defaultMode);
      const recorder = context.inventory && new PathRecorder(context.inventory, this.claim.key, context);
      const isShared = context.shared(DeclarationCounts).get(this.identity) !== 1;
      const entries = new EntrySync(
        { path, attributes: this.#attributes, mode, ownership, privacy, recorder, isShared },
        context,
        evaluation,
      );
      await entries.sync(directory, name, wanted);
      if (this.#recurses && !removing) {
        const tree = { declaredPath: this.identity, entries, attributes: this.#attributes, context, evaluation };
        await syncTree(tree, directory, name, origins);
      }
      const removes = removing || (this.#recurses && this.#attributes.purge === true);
      if (recorder && !evaluation.failed) await undoLeftOvers(recorder, removes, context, evaluation);
    } catch (error) {
      throw explain(error, `manage ${this.identity}`);
    } finally {
      for (const directory of opened) directory.close();
    }
  }

  /** The path to manage. With `links => follow`, that is the link's target. */
  #realPath(): string {
    const { kind } = this.#wanted;
    const followsLinks = this.#attributes.links === 'follow' && kind !== 'link' && kind !== 'absent';
    if (!followsLinks || this.#context.isInUnit(this.identity)) return this.identity;
    try {
      return realpathSync.native(this.identity);
    } catch {
      return this.identity;
    }
  }

  /** The sources that exist: the first, or with `sourceselect => all`, every one. */
  async #findSources(target: Directory | undefined, name: string, opened: Directory[]): Promise<SourceEntry[]> {
    const { sourceselect, links, replace, checksum_value } = this.#attributes;
    const stats = target?.stat(name);
    if (target && stats?.isFile() && this.#sources.some(isUrl)) {
      // Skip the download if the existing file has the right checksum, or may not be replaced.
      const here = { directory: target, name, stats };
      const isRight = checksum_value && (await this.#checksumOf(here)) === checksum_value.toLowerCase();
      if (replace === false || isRight) return [here];
    }
    const origins: SourceEntry[] = [];
    for (const source of this.#sources) {
      const origin = await openSource(source, links === 'follow', this.#context);
      if (!origin) continue;
      opened.push(origin.directory);
      await this.#verify(origin, source);
      origins.push(origin);
      if (sourceselect !== 'all') break;
    }
    if (origins.length > 0) return origins;
    throw new BilletError('not-found', `cannot find the source ${this.#sources.map(formatSource).join(' or ')}`);
  }

  async #checksumOf({ directory, name, stats }: SourceEntry): Promise<string | undefined> {
    const { checksum = 'sha256', checksum_value } = this.#attributes;
    if (checksum_value === undefined || !stats.isFile()) return undefined;
    return digestOf(contentAt(directory, name, stats.size), checksum, this.#context);
  }

  async #verify(origin: SourceEntry, source: string): Promise<void> {
    const { checksum = 'sha256', checksum_value } = this.#attributes;
    const actual = await this.#checksumOf(origin);
    if (actual === checksum_value?.toLowerCase()) return;
    if (isUrl(source)) discardDownload(origin.directory.pathOf(origin.name));
    const message = `cannot use ${formatSource(source)}: its ${checksum} is ${actual}, not ${checksum_value}`;
    throw new BilletError('failed', message);
  }
}

export const file: ResourceType<Attributes> = {
  prepare: (declared, context) => new File(declared, context),
  undo: undoFile,
  identify: (name, context) => context.locate(name),
};
