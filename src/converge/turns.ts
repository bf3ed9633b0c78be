/** Takes turns at something machine-wide, among all the runs in this process. */
class Turns {
  #last: Promise<unknown> = Promise.resolve();

  /** An abort ends the wait for a turn, but not a turn that has begun. */
  take<T>(signal: AbortSignal | undefined, act: () => Promise<T>): Promise<T> {
    return new Promise((resolve, reject) => {
      const giveUp = (): void => reject(signal?.reason);
      signal?.throwIfAborted();
      signal?.addEventListener('abort', giveUp);
      this.#last = this.#last.then(() => {
        signal?.removeEventListener('abort', giveUp);
        return signal?.aborted ? undefined : act().then(resolve, reject);
      });
    });
  }
}

/** Packages and accounts share it, since packages add accounts. */
export const machineWide = new Turns();

/** Several units may each keep a line of one file, and none may write over what another has just added. */
export const sharedFiles = new Turns();
