import { BilletError } from '../../../model/errors.ts';
import { contentAt, contentOfBytes } from '../../disk/content.ts';
import { explain } from '../../disk/errors.ts';
import { type AttributesOf, refuse } from '../../resource/attributes.ts';
import type { ResourceType } from '../../resource/resource-type.ts';
import type { Fragment, Host } from '../../resource/run-context.ts';
import { formatSource, readSource } from '../../sources/download.ts';
import { type Origin, openOrigin } from '../../sources/open.ts';
import { File } from './file.ts';

type Tagged = { tag?: string[] };
type Attributes = AttributesOf<'concat'> & Tagged;

const NEWLINE = Buffer.from('\n');

export const fragment: ResourceType<AttributesOf<'concat::fragment'> & Tagged> = {
  prepare({ title, attributes, sensitive, holdsSecret }, host) {
    const { name = title, target = refuse('it needs a target'), order = '10', tag = [], content, source } = attributes;
    if ((content === undefined) === (source === undefined)) refuse('it takes one of content and source');
    const sources = source?.map((each) => readSource(each, host)) ?? [];
    const piece = { name, target, order, tags: tag, content, sources, sensitive: sensitive.length > 0, holdsSecret };
    host.fragments.push(piece);
    return {
      identity: name,
      async sync(visit) {
        if (!host.joiners.some((joins) => joins(piece))) visit.warnings.push(`no concat is declared for ${target}`);
      },
    };
  },
};

async function bytesOf({ name, content, sources }: Fragment, host: Host): Promise<Buffer> {
  if (content !== undefined) return Buffer.from(content);
  for (const source of sources) {
    let origin: Origin | undefined;
    try {
      origin = await openOrigin(source, true, host);
      if (origin) return Buffer.concat([...contentAt(origin.folder, origin.name, origin.stats.size).chunks()]);
    } catch (error) {
      throw explain(error, `read ${formatSource(source)}, for the fragment "${name}"`);
    } finally {
      origin?.folder.close();
    }
  }
  const tried = sources.map(formatSource).join(' or ');
  throw new BilletError('not-found', `cannot find the source ${tried}, of the fragment "${name}"`);
}

function compare(a: string, b: string, numeric: boolean): number {
  if (numeric && /^\d+$/.test(a) && /^\d+$/.test(b)) return Number(a) - Number(b);
  return a < b ? -1 : a > b ? 1 : 0;
}

function joining(defaults: Attributes, byTag: boolean, defaultMode?: string): ResourceType<Attributes> {
  return {
    prepare({ title, attributes: written, sensitive, holdsSecret }, host) {
      const { ensure, order, ensure_newline, warn = 'false', backup, tag, ...rest } = { ...defaults, ...written };
      const { format: _format, force: _force, ...ofFile } = rest;
      const attributes = {
        ...ofFile,
        ensure: ensure === 'absent' ? 'absent' : 'file',
        // The module's default is Puppet's own file bucket, which nobody has asked for.
        backup: backup === 'puppet' ? undefined : backup,
      };
      const file = new File({ title, attributes, sensitive, holdsSecret }, host, defaultMode);
      const joins = ({ target, tags }: Fragment): boolean =>
        target === title ||
        host.locate(target) === file.identity ||
        (byTag && tags.length > 0 && String(tags) === String(tag));
      host.joiners.push(joins);
      const header = warn === 'true' ? '# This file is managed by Puppet. DO NOT EDIT.\n' : warn;
      return {
        identity: file.identity,
        follows: (has) => [...file.follows(has), { type: 'file', title: file.identity }],
        async sync(visit) {
          if (ensure === 'absent') return file.sync(visit);
          const pieces = host.fragments.filter(joins);
          if (pieces.some((piece) => piece.sensitive)) visit.conceal();
          if (pieces.some((piece) => piece.holdsSecret)) host.privateFiles.add(file.identity, 'written');
          if (warn !== 'false') {
            const name = `${title}_header`;
            pieces.push({ name, target: title, order: '0', tags: [], content: header, sources: [], sensitive: false });
          }
          const numeric = order === 'numeric';
          pieces.sort((a, b) => compare(a.order, b.order, numeric) || compare(a.name, b.name, numeric));
          const parts: Buffer[] = [];
          for (const piece of pieces) {
            const bytes = await bytesOf(piece, host);
            parts.push(bytes);
            if (ensure_newline && bytes.at(-1) !== NEWLINE[0]) parts.push(NEWLINE);
          }
          await file.sync(visit, contentOfBytes(Buffer.concat(parts)));
        },
      };
    },
    identify: (name, host) => host.locate(name),
  };
}

export const concat = joining({ order: 'alpha' }, false, '0644');
/** The type beneath the module's `concat`, which has other defaults. */
export const concatFile = joining({ order: 'numeric' }, true);
