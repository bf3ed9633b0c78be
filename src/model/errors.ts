export interface Position {
  file: string;
  line: number;
  column: number;
}

/** One error or warning, with its place when it has one. */
export interface Problem {
  message: string;
  position?: Position;
}

/**
 * `invalid`: the input is wrong. `not-found`: the input names something that does not exist. `conflict`: the current
 * state forbids the request. `unavailable`: something did not answer. `failed`: the work was tried and went wrong. The
 * other codes are the API's refusals.
 */
export const ERROR_CODES = [
  'invalid',
  'not-found',
  'conflict',
  'unavailable',
  'failed',
  'unauthorized',
  'forbidden',
  'too-large',
] as const;
export type ErrorCode = (typeof ERROR_CODES)[number];

/** An error as the API sends it. */
export interface Failure {
  error: { code: ErrorCode; problems: Problem[] };
}

/** An error meant for the user. Anything else that is thrown is a bug. */
export class BilletError extends Error {
  override readonly name = 'BilletError';
  readonly code: ErrorCode;
  readonly problems: Problem[];
  /** The last lines printed by the command that failed. */
  readonly output: string[];

  constructor(code: ErrorCode, problems: string | Problem[], output: string[] = []) {
    const all = typeof problems === 'string' ? [{ message: problems }] : problems;
    super(all.map(formatProblem).join('\n'));
    this.code = code;
    this.problems = all;
    this.output = output;
  }
}

export function isBilletError(error: unknown): error is BilletError {
  return error instanceof BilletError;
}

export function formatProblem({ message, position }: Problem): string {
  return position ? `${position.file}:${position.line}:${position.column}: ${message}` : message;
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

/** The system's name for an error, such as `ENOENT`. */
export function errnoOf(error: unknown): string | undefined {
  return error instanceof Error && 'code' in error && !isBilletError(error) ? String(error.code) : undefined;
}
