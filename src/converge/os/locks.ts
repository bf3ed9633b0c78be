// The mutexes that all converge runs in this process share. An agent converges several units at once.
import { Mutex } from '../../system/mutex.ts';

/** Held while packages or accounts change. One mutex covers both, since installing a package can add an account. */
export const systemLock = new Mutex();

/** Held while a shared file is edited. Several units may each manage a line of it, and none may undo another's edit. */
export const sharedFileLock = new Mutex();

/** Held while a unit undoes something, or stores what it declares. One must not remove what another has just claimed. */
export const undoLock = new Mutex();
