import { join } from 'node:path';
import { StateFile } from '../files/files.ts';

/** A home's place in a store on PostgreSQL. */
export interface Membership {
  url: string;
  /** The store's id. */
  store: string;
  /** This home's controller among the others. */
  name: string;
}

/** A private file, since the URL may hold a password, and any user can read a command line or a systemd unit. */
export function membershipFile(folder: string): StateFile<Membership> {
  return new StateFile(join(folder, 'database.json'), 1);
}
