import { getSystemErrorMap } from 'node:util';
import { BilletError, errnoOf } from '../../model/errors.ts';

/** Turns a system error into "cannot ACTION: why". Node's own message would name a path under /proc. */
export function explain(error: unknown, action: string): unknown {
  const { errno, syscall } = error as NodeJS.ErrnoException;
  const reason = errno === undefined || !syscall ? undefined : getSystemErrorMap().get(errno)?.[1];
  return reason ? new BilletError('failed', `cannot ${action}: ${reason}`) : error;
}

export function isMissing(error: unknown): boolean {
  return errnoOf(error) === 'ENOENT' || errnoOf(error) === 'ENOTDIR';
}
