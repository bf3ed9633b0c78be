import { appendFileSync, closeSync, mkdirSync, openSync, readdirSync, realpathSync, rmSync, statSync } from 'node:fs';
import { StringDecoder } from 'node:string_decoder';
import { errnoOf } from '../../model/errors.ts';
import { Mask } from '../../model/util/mask.ts';
import type { Value } from '../../model/value.ts';
import { readAt } from '../unit-files.ts';
import { FILE_SIZE, FILES_KEPT } from './limits.ts';
import { maskFallbackOutput } from './masking.ts';
import { LogPipe } from './pipe.ts';

/** A position in the log: a file's number, and an offset in that file. */
type Cursor = [number, number];

const READ_LIMIT = 256 * 1024;
const TAIL_LINE_LENGTH = 1000;
const NEWLINE = 10;
/** How long output whose end could be the start of a secret is held back to wait for the rest. */
const HOLD_BACK_MS = 250;

/** A unit's output, in numbered files of limited size. The oldest file is deleted when a new one begins. */
export class UnitLog {
  /** Where the service's own output comes in. */
  readonly pipe: LogPipe;
  /** The secrets that `hide` has been given. */
  readonly mask = new Mask();
  readonly #directory: string;
  readonly #masked = this.mask.stream();
  readonly #decoder = new StringDecoder();
  #holding: NodeJS.Timeout | undefined;
  #file: number;
  #size: number;
  #midLine = false;

  constructor(directory: string) {
    mkdirSync(directory, { recursive: true, mode: 0o700 });
    this.#directory = realpathSync(directory);
    this.pipe = new LogPipe(this.#directory, (bytes) => this.#receive(bytes));
    this.#file = Math.max(0, ...readdirSync(directory).map((name) => Number(/^(\d+)\.log$/.exec(name)?.[1] ?? 0)));
    this.#size = this.#sizeOf(this.#file);
  }

  write(text: string): void {
    this.pipe.flush();
    this.#receive(Buffer.from(text));
  }

  /**
   * Masks these values in future output, in output stored while no agent ran, and in everything that `read` returns.
   */
  hide(secrets: string[]): void {
    this.mask.add(secrets);
    const files = new Map<number, string>();
    for (let file = this.#oldest(); file <= this.#file; file++) files.set(file, this.#path(file));
    maskFallbackOutput(this.#directory, files, this.mask);
    this.#size = this.#sizeOf(this.#file);
  }

  /** Writes a line of billet's own to the log. */
  note(message: string): void {
    this.#settle();
    this.write(`${this.#midLine ? '\n' : ''}billet: ${message}\n`);
  }

  /** The cursor for what is written from now on. */
  end(): Value {
    this.#settle();
    return [this.#file, this.#sizeOf(this.#file)];
  }

  /** The last `lines` lines, leaving out any before the cursor `since`. Long lines are cut short. */
  tail(lines: number, since?: Value): string[] {
    this.#settle();
    const last = this.#lastLines(lines);
    const cursor = isCursor(since) && (since[0] - last[0] || since[1] - last[1]) > 0 ? since : last;
    const text = this.read({ cursor }).text.trimEnd();
    return text ? text.split(/\r?\n/).map((line) => line.slice(0, TAIL_LINE_LENGTH)) : [];
  }

  /** Reads from `cursor`, or else the last `lines` lines. Returns at most 256 kB, and the cursor for the rest. */
  read({ cursor, lines = 0 }: { cursor?: Value; lines?: number }): { text: string; cursor: Value } {
    this.pipe.flush();
    let [file, offset] = isCursor(cursor) ? cursor : this.#lastLines(lines);
    if (file < this.#oldest() || file > this.#file) [file, offset] = [this.#oldest(), 0];
    let bytes = this.#bytes(file, offset, READ_LIMIT);
    offset += bytes.length;
    while (bytes.length < READ_LIMIT && file < this.#file) {
      const more = this.#bytes(++file, 0, READ_LIMIT - bytes.length);
      bytes = Buffer.concat([bytes, more]);
      offset = more.length;
    }
    // A value that was logged before it became a secret is masked only here, so avoid ending a piece in mid-line.
    const lastLine = bytes.length === READ_LIMIT ? bytes.length - 1 - bytes.lastIndexOf(NEWLINE) : 0;
    const canEndAtLine = lastLine > 0 && lastLine < Math.min(offset, READ_LIMIT);
    const held = canEndAtLine ? lastLine : Math.min(unfinishedCharacter(bytes), offset);
    return { text: this.mask.apply(bytes.toString('utf8', 0, bytes.length - held)), cursor: [file, offset - held] };
  }

  #receive(bytes: Buffer): void {
    if (this.mask.isEmpty) {
      this.#append(bytes);
      return;
    }
    this.#append(Buffer.from(this.#masked.push(this.#decoder.write(bytes))));
    this.#holding ??= setTimeout(() => this.#settle(), HOLD_BACK_MS).unref();
    this.#holding.refresh();
  }

  /** Writes all output received so far to the files, including output held back for masking. */
  #settle(): void {
    this.pipe.flush();
    this.#append(Buffer.from(this.#masked.flush()));
  }

  #lastLines(lines: number): Cursor {
    let start: Cursor = [this.#file, this.#sizeOf(this.#file)];
    let budget = READ_LIMIT;
    let wanted = lines;
    for (let file = this.#file; file >= this.#oldest() && budget > 0 && wanted > 0; file--) {
      const size = this.#sizeOf(file);
      const from = Math.max(0, size - budget);
      const bytes = this.#bytes(file, from, size - from);
      // Skip the log's final newline, which begins no line.
      for (let at = bytes.length - (budget === READ_LIMIT ? 2 : 1); at >= 0; at--) {
        if (bytes[at] === NEWLINE && --wanted === 0) return [file, from + at + 1];
      }
      budget -= bytes.length;
      start = [file, from];
    }
    return start;
  }

  #append(bytes: Buffer): void {
    if (bytes.length === 0) return;
    try {
      if (this.#size >= FILE_SIZE) {
        rmSync(this.#path(++this.#file - FILES_KEPT), { force: true });
        this.#size = 0;
      }
      appendFileSync(this.#path(this.#file), bytes, { mode: 0o600 });
      this.#size += bytes.length;
      this.#midLine = bytes.at(-1) !== NEWLINE;
    } catch (error) {
      // On a full disk, losing output is better than stopping the service.
      if (errnoOf(error) === undefined) throw error;
    }
  }

  #bytes(file: number, offset: number, limit: number): Buffer {
    const length = Math.min(limit, this.#sizeOf(file) - offset);
    if (length <= 0) return Buffer.alloc(0);
    const fd = openSync(this.#path(file), 'r');
    try {
      return readAt(fd, offset, length);
    } finally {
      closeSync(fd);
    }
  }

  #oldest(): number {
    return Math.max(0, this.#file - FILES_KEPT + 1);
  }

  #sizeOf(file: number): number {
    return statSync(this.#path(file), { throwIfNoEntry: false })?.size ?? 0;
  }

  #path(file: number): string {
    return `${this.#directory}/${file}.log`;
  }
}

function isCursor(value: Value | undefined): value is Cursor {
  return (
    Array.isArray(value) && value.length === 2 && value.every((part) => Number.isInteger(part) && Number(part) >= 0)
  );
}

/** How many bytes at the end begin a UTF-8 character whose rest is still to come. */
function unfinishedCharacter(bytes: Buffer): number {
  for (let back = 1; back <= 3; back++) {
    const leadingOnes = Math.clz32(~((bytes.at(-back) ?? 0) << 24));
    if (leadingOnes !== 1) return leadingOnes > back && leadingOnes <= 4 ? back : 0;
  }
  return 0;
}
