/**
 * A difference between the records and a location. `stray`: it is there, and not on record. `missing`: the reverse.
 * `abandoned`: a forced destroy gave up on it. `unreachable`: nothing could be seen there.
 */
export interface Finding {
  kind: 'stray' | 'missing' | 'abandoned' | 'unreachable';
  /** The location's type. */
  location: string;
  /** A listed host, or the provider's own name for the machine. */
  place: string;
  deployment?: string;
  machine?: string;
  message: string;
}
