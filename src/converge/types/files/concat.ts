import { BilletError } from '../../../model/errors.ts';
import { contentAt, contentOfBytes } from '../../disk/content.ts';
import { explain } from '../../disk/errors.ts';
import { type AttributesOf, refuse } from '../../resource/attributes.ts';
import type { ResourceType } from '../../resource/resource-type.ts';
import type { RunContext } from '../../resource/run-context.ts';
import { openSource, readSource, type SourceEntry } from '../../sources/open.ts';
import { formatSource } from '../../sources/url.ts';
import { File } from './file.ts';
import { undoFile } from './undo-file.ts';

type Tagged = { tag?: string[] };
type Attributes = AttributesOf<'concat'> & Tagged;

/** One piece of a file that `concat` joins. */
interface Fragment {
  name: string;
  target: string;
  order: string;
  tags: string[];
  content: string | undefined;
  sources: string[];
  sensitive: boolean;
  holdsSecret?: boolean;
}

/** The concats and fragments of one run. Either may be declared first, so they are matched only when synced. */
class ConcatRegistry {
  readonly fragments: Fragment[] = [];
  /** For each concat, a test of whether a fragment belongs to it. */
  readonly owners: ((fragment: Fragment) => boolean)[] = [];
}

const NEWLINE = Buffer.from('\n');

export const fragment: ResourceType<AttributesOf<'concat::fragment'> & Tagged> = {
  prepare({ title, attributes, sensitive, holdsSecret }, context) {
    const { name = title, target = refuse('it needs a target'), order = '10', tag = [], content, source } = attributes;
    if ((content === undefined) === (source === undefined)) refuse('it takes one of content and source');
    const sources = source?.map((each) => readSource(each, context)) ?? [];
    const piece = { name, target, order, tags: tag, content, sources, sensitive: sensitive.length > 0, holdsSecret };
    const { fragments, owners } = context.shared(ConcatRegistry);
    fragments.push(piece);
    return {
      identity: name,
      async sync(evaluation) {
        if (!owners.some((owns) => owns(piece))) evaluation.warnings.push(`no concat is declared for ${target}`);
      },
    };
  },
};

async function bytesOf({ name, content, sources }: Fragment, context: RunContext): Promise<Buffer> {
  if (content !== undefined) return Buffer.from(content);
  for (const source of sources) {
    let origin: SourceEntry | undefined;
    try {
      origin = await openSource(source, true, context);
      if (origin) return Buffer.concat([...contentAt(origin.directory, origin.name, origin.stats.size).chunks()]);
    } catch (error) {
      throw explain(error, `read ${formatSource(source)}, for the fragment "${name}"`);
    } finally {
      origin?.directory.close();
    }
  }
  const tried = sources.map(formatSource).join(' or ');
  throw new BilletError('not-found', `cannot find the source ${tried}, of the fragment "${name}"`);
}

function compare(a: string, b: string, numeric: boolean): number {
  if (numeric && /^\d+$/.test(a) && /^\d+$/.test(b)) return Number(a) - Number(b);
  return a < b ? -1 : a > b ? 1 : 0;
}

function concatType(defaults: Attributes, byTag: boolean, defaultMode?: string): ResourceType<Attributes> {
  return {
    prepare({ title, attributes: written, sensitive, holdsSecret }, context) {
      const { ensure, order, ensure_newline, warn = 'false', backup, tag, ...rest } = { ...defaults, ...written };
      const { format: _format, force: _force, ...ofFile } = rest;
      const attributes = {
        ...ofFile,
        ensure: ensure === 'absent' ? 'absent' : 'file',
        // The concat module's default is Puppet's file bucket, which billet lacks. Treat it as no backup.
        backup: backup === 'puppet' ? undefined : backup,
      };
      const file = new File({ title, attributes, sensitive, holdsSecret }, context, defaultMode);
      if (ofFile.replace !== false) context.declaredContent.written.add(file.identity);
      const owns = ({ target, tags }: Fragment): boolean =>
        target === title ||
        context.locate(target) === file.identity ||
        (byTag && tags.length > 0 && String(tags) === String(tag));
      const { fragments, owners } = context.shared(ConcatRegistry);
      owners.push(owns);
      const header = warn === 'true' ? '# This file is managed by Puppet. DO NOT EDIT.\n' : warn;
      return {
        identity: file.identity,
        claim: file.claim,
        autorequires: (isDeclared) => [...file.autorequires(isDeclared), { type: 'file', title: file.identity }],
        async sync(evaluation) {
          if (ensure === 'absent') return file.sync(evaluation);
          const pieces = fragments.filter(owns);
          if (pieces.some((piece) => piece.sensitive)) evaluation.markSensitive();
          if (pieces.some((piece) => piece.holdsSecret)) context.privateFiles.add(file.identity, 'written');
          if (warn !== 'false') {
            const name = `${title}_header`;
            pieces.push({ name, target: title, order: '0', tags: [], content: header, sources: [], sensitive: false });
          }
          const numeric = order === 'numeric';
          pieces.sort((a, b) => compare(a.order, b.order, numeric) || compare(a.name, b.name, numeric));
          const parts: Buffer[] = [];
          for (const piece of pieces) {
            const bytes = await bytesOf(piece, context);
            parts.push(bytes);
            if (ensure_newline && bytes.at(-1) !== NEWLINE[0]) parts.push(NEWLINE);
          }
          await file.sync(evaluation, contentOfBytes(Buffer.concat(parts)));
        },
      };
    },
    undo: undoFile,
    identify: (name, context) => context.locate(name),
  };
}

export const concat = concatType({ order: 'alpha' }, false, '0644');
/** The native type beneath the module's `concat`. It has different defaults. */
export const concatFile = concatType({ order: 'numeric' }, true);
