import { BilletError, type Position } from '../../model/errors.ts';

/** A manifest, template or other text, which can turn an offset into a line and a column. */
export class Source {
  readonly file: string;
  readonly text: string;
  #lineStarts: number[] | undefined;

  constructor(file: string, text: string) {
    this.file = file;
    this.text = text;
  }

  positionAt(offset: number): Position {
    this.#lineStarts ??= lineStarts(this.text);
    const starts = this.#lineStarts;
    let low = 0;
    for (let high = starts.length - 1; low < high; ) {
      const middle = (low + high + 1) >> 1;
      if ((starts[middle] as number) <= offset) low = middle;
      else high = middle - 1;
    }
    return { file: this.file, line: low + 1, column: offset - (starts[low] as number) + 1 };
  }
}

function lineStarts(text: string): number[] {
  const starts = [0];
  for (let at = text.indexOf('\n'); at >= 0; at = text.indexOf('\n', at + 1)) starts.push(at + 1);
  return starts;
}

export interface Place {
  source: Source;
  offset: number;
}

export function positionOf({ source, offset }: Place): Position {
  return source.positionAt(offset);
}

export function describePosition({ file, line }: Position): string {
  return `${file}:${line}`;
}

/**
 * A fault in the code being compiled. One thrown with no position gets that of the innermost expression.
 * It leaves as a BilletError, and is no Error itself, since `next` and `return` would pay for a stack trace.
 */
export class PuppetError {
  readonly message: string;
  position: Position | undefined;

  constructor(message: string, position?: Position) {
    this.message = message;
    this.position = position;
  }
}

export function fail(message: string, at?: Place | Position): never {
  throw new PuppetError(message, at && 'source' in at ? positionOf(at) : at);
}

/** For what Puppet can do and billet cannot. */
export class Refusal extends PuppetError {}

export function refuse(what: string, advice: string, at?: Place | Position): never {
  throw new Refusal(`billet does not support ${what}; ${advice}`, at && 'source' in at ? positionOf(at) : at);
}

/** Gives an error a position if it has none. The runtime's own bounds count as faults of the code that met them. */
export function locate(error: unknown, at: Place | Position | undefined): unknown {
  const fault = error instanceof RangeError ? new PuppetError(describeOverflow(error)) : error;
  if (fault instanceof PuppetError && at) fault.position ??= 'source' in at ? positionOf(at) : at;
  return fault;
}

function describeOverflow({ message }: RangeError): string {
  return message.includes('call stack')
    ? 'cannot evaluate this: it is nested too deeply; look for a recursion that never ends'
    : 'cannot evaluate this: a value is too large';
}

export function reportingFaults<T>(work: () => T): T {
  try {
    return work();
  } catch (thrown) {
    const error = locate(thrown, undefined);
    if (!(error instanceof PuppetError)) throw error;
    const { message, position } = error;
    throw new BilletError('invalid', [position ? { message, position } : { message }]);
  }
}
