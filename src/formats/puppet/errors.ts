import { BilletError, type Position } from '../../model/errors.ts';
import { type Place, positionOf } from './syntax/source.ts';

/**
 * An error in the code being compiled. If it is thrown with no position, it gets that of the innermost expression. It
 * leaves the compiler as a BilletError. It does not extend Error, since `next` and `return` would pay for a stack
 * trace.
 */
export class PuppetError {
  readonly message: string;
  position: Position | undefined;

  constructor(message: string, position?: Position) {
    this.message = message;
    this.position = position;
  }
}

function toPosition(at: Place | Position | undefined): Position | undefined {
  return at && 'source' in at ? positionOf(at) : at;
}

export function fail(message: string, at?: Place | Position): never {
  throw new PuppetError(message, toPosition(at));
}

/** An error for something that Puppet supports and billet does not. */
export class Refusal extends PuppetError {}

export function refuse(what: string, advice: string, at?: Place | Position): never {
  throw new Refusal(`billet does not support ${what}; ${advice}`, toPosition(at));
}

/**
 * Gives an error a position if it has none. A RangeError from the runtime becomes an error in the manifest that caused
 * it.
 */
export function locate(error: unknown, at: Place | Position | undefined): unknown {
  const fault = error instanceof RangeError ? new PuppetError(describeOverflow(error)) : error;
  if (fault instanceof PuppetError) fault.position ??= toPosition(at);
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
