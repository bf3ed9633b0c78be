/** Splits a list into chunks, to keep each statement well under either database's limit on parameters. */
const ROWS_PER_STATEMENT = 500;

export function* inPieces<T>(items: T[]): Generator<T[]> {
  for (let start = 0; start < items.length; start += ROWS_PER_STATEMENT)
    yield items.slice(start, start + ROWS_PER_STATEMENT);
}
