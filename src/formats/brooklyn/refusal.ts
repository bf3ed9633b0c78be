import type { Problems } from '../problems/problems.ts';
import type { Place } from '../yaml/node.ts';

/** Thrown when one value cannot be translated. The caller that asked for the value decides whether that is an error. */
class Refusal extends Error {
  readonly place: Place;

  constructor(place: Place, message: string) {
    super(message);
    this.place = place;
  }
}

export function refuse(place: Place, message: string): never {
  throw new Refusal(place, message);
}

export function recover<T>(work: () => T, handle: (refusal: Refusal) => T): T {
  try {
    return work();
  } catch (error) {
    if (error instanceof Refusal) return handle(error);
    throw error;
  }
}

/** Runs `work`, and reports a refusal as an error, so that the rest of the file is still read. */
export function attempt<T>(problems: Problems, work: () => T): T | undefined {
  return recover<T | undefined>(work, ({ place, message }) => problems.add(place, message));
}
