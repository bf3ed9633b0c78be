/**
 * A difference between the records and a location. `stray`: a machine exists and is not on record. `missing`: the
 * reverse. `abandoned`: a forced destroy left the machine behind. `unreachable`: the location could not be inspected.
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
