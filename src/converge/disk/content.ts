import { createHash } from 'node:crypto';
import { closeSync, fstatSync, readSync, writeFileSync } from 'node:fs';
import { BilletError } from '../../model/errors.ts';
import type { RunContext } from '../resource/run-context.ts';
import type { Directory } from './directory.ts';

const CHUNK = 1 << 20;

/** Bytes that may be too many to hold in memory. */
export interface Content {
  size: number;
  /** Every chunk but the last has the same size, for any content, so two contents can be compared chunk by chunk. */
  chunks(): Iterable<Buffer>;
}

function* chunksOf(bytes: Buffer): Iterable<Buffer> {
  for (let start = 0; start < bytes.length; start += CHUNK) yield bytes.subarray(start, start + CHUNK);
}

class Text implements Content {
  readonly text: string;
  readonly size: number;

  constructor(text: string) {
    this.text = text;
    this.size = Buffer.byteLength(text);
  }

  chunks(): Iterable<Buffer> {
    return chunksOf(Buffer.from(this.text));
  }
}

export function contentOf(text: string): Content {
  return new Text(text);
}

export function contentOfBytes(bytes: Buffer): Content {
  return { size: bytes.length, chunks: () => chunksOf(bytes) };
}

export function contentAt(directory: Directory, name: string, size: number): Content {
  return {
    size,
    *chunks() {
      const fd = directory.read(name);
      try {
        // Files under /proc and /sys do not know their size, so the end is where reading stops.
        for (let length = Math.min(Math.max(size + 1, 4096), CHUNK); ; length = CHUNK) {
          const chunk = readFully(fd, length);
          if (chunk.length > 0) yield chunk;
          if (chunk.length < length) return;
          if (!fstatSync(fd).isFile()) throw new BilletError('failed', `${directory.pathOf(name)} is not a plain file`);
        }
      } finally {
        closeSync(fd);
      }
    },
  };
}

function readFully(fd: number, length: number): Buffer {
  const buffer = Buffer.allocUnsafe(length);
  let filled = 0;
  for (let count = 1; count > 0 && filled < length; filled += count) {
    count = readSync(fd, buffer, filled, length - filled, null);
  }
  return buffer.subarray(0, filled);
}

const scratch = Buffer.allocUnsafe(64 << 10);

/**
 * Whether a file's content is `wanted`. A run with no changes spends most of its time here, so short text takes one
 * read.
 */
export function hasContent(
  directory: Directory,
  name: string,
  size: number,
  wanted: Content,
  context: RunContext,
): boolean | Promise<boolean> {
  // Invalid UTF-8 also decodes to U+FFFD, so text with that character must be compared as bytes.
  if (!(wanted instanceof Text) || size !== wanted.size || size >= scratch.length || wanted.text.includes('\uFFFD')) {
    return sameContent(contentAt(directory, name, size), wanted, context);
  }
  const fd = directory.read(name);
  try {
    return scratch.toString('utf8', 0, readSync(fd, scratch, 0, size + 1, 0)) === wanted.text;
  } finally {
    closeSync(fd);
  }
}

async function sameContent(a: Content, b: Content, context: RunContext): Promise<boolean> {
  if (a.size !== b.size && a.size > 0 && b.size > 0) return false;
  const others = b.chunks()[Symbol.iterator]();
  try {
    for (const chunk of a.chunks()) {
      const other = others.next();
      if (other.done || !chunk.equals(other.value)) return false;
      if (chunk.length === CHUNK) await context.yieldIfDue();
    }
    return others.next().done === true;
  } finally {
    others.return?.();
  }
}

export async function writeContent(fd: number, content: Content, context: RunContext): Promise<void> {
  for (const chunk of content.chunks()) {
    writeFileSync(fd, chunk);
    if (chunk.length === CHUNK) await context.yieldIfDue();
  }
}

export async function digestOf(content: Content, algorithm: string, context: RunContext): Promise<string> {
  const hash = createHash(algorithm);
  for (const chunk of content.chunks()) {
    hash.update(chunk);
    await context.yieldIfDue();
  }
  return hash.digest('hex');
}

const DIFF_LIMIT = 1 << 20;

export async function diffOf(before: Content, after: Content): Promise<string> {
  if (Math.max(before.size, after.size) > DIFF_LIMIT) return '(too large to compare line by line)';
  const [old = '', wanted = ''] = [before, after].map((content) => Buffer.concat([...content.chunks()]).toString());
  if (/[\0\uFFFD]/.test(old + wanted)) return '(not text)';
  const { structuredPatch } = await import('diff/lib/patch/create.js');
  const patch = structuredPatch('', '', old, wanted, '', '', { context: 3, maxEditLength: 5000 });
  const lines = patch?.hunks.flatMap(({ oldStart, oldLines, newStart, newLines, lines }) => [
    `@@ -${oldStart},${oldLines} +${newStart},${newLines} @@`,
    ...lines,
  ]);
  return lines?.join('\n') ?? '(too many lines differ to show them)';
}
