import { join } from 'node:path';
import { StateFile } from '../files/files.ts';

/** What a billet home needs to join a store on PostgreSQL. */
export interface Membership {
  url: string;
  /** The store's id. */
  store: string;
  /** The name of this home's controller in the store. */
  name: string;
}

/**
 * The file that holds the membership. The URL may hold a password, so it cannot go in a command line or a systemd unit.
 */
export function membershipFile(directory: string): StateFile<Membership> {
  return new StateFile(join(directory, 'database.json'), 1);
}
