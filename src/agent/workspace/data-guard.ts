import { existsSync, opendirSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { BilletError, errnoOf, messageOf } from '../../model/errors.ts';
import type { UnitFlags, UnitIdentity } from '../../model/unit.ts';

const CHECK_INTERVAL_MS = 2000;
/** Names that are no sign of data: a new file system has the first, and the others come and go with a service. */
const NOT_DATA = /^lost\+found$|\.(pid|sock|socket|lock)$/;

/**
 * Watches a protected unit's directory. If the directory vanishes, or is found empty as an unmounted disk leaves it,
 * the unit fails instead of starting afresh.
 */
export class DataGuard {
  readonly #identity: UnitIdentity;
  /** A file that tells a controller about to take over the host that this unit is protected. */
  readonly #protectedMarker: string;
  /** A file that tells the next agent that the directory has had files, so that an empty directory means a loss. */
  readonly #hadFilesMarker: string;
  #hadFiles: boolean;
  #timer: NodeJS.Timeout | undefined;

  constructor(identity: UnitIdentity, stateDir: string) {
    this.#identity = identity;
    this.#protectedMarker = join(stateDir, 'protected');
    this.#hadFilesMarker = join(stateDir, 'had-files');
    this.#hadFiles = existsSync(this.#hadFilesMarker);
  }

  /** The failure message while the unit is protected and its files are missing. */
  get loss(): string | undefined {
    if (!this.#timer) return undefined;
    const { name, dir } = this.#identity;
    const advice = `and run "billet restart ${name}", or give up its data with "billet remove-unit ${name} --delete-data"`;
    if (!existsSync(dir)) return `it is protected, and its directory ${dir} has vanished; put it back ${advice}`;
    if (!this.#hadFiles || !isEmpty(dir)) return undefined;
    return `it is protected, and its directory ${dir} has been emptied; mount its disk or put its files back (any file will do, if it is rightly empty) ${advice}`;
  }

  check(): void {
    const { loss } = this;
    if (loss) throw new BilletError('failed', loss);
  }

  /** Takes the directory as it is now for intact. A resource may remove the last file on purpose. */
  acceptContents(): void {
    if (this.#timer) this.#setHadFiles(!isEmpty(this.#identity.dir));
  }

  /** Starts or stops watching, as the latest assignment says. `onChange` is called when the files go or return. */
  set(flags: UnitFlags | undefined, onChange: () => void): void {
    const isProtected = flags?.protected === true;
    if (isProtected === (this.#timer !== undefined)) return;
    clearInterval(this.#timer);
    this.#timer = isProtected ? this.#watch(onChange) : undefined;
    this.#mark(this.#protectedMarker, isProtected);
    if (isProtected) this.#noticeFiles();
    else this.#setHadFiles(false);
  }

  #watch(onChange: () => void): NodeJS.Timeout {
    let reported = this.loss;
    return setInterval(() => {
      this.#noticeFiles();
      const { loss } = this;
      if (loss === reported) return;
      reported = loss;
      onChange();
    }, CHECK_INTERVAL_MS).unref();
  }

  #noticeFiles(): void {
    if (!this.#hadFiles) this.#setHadFiles(!isEmpty(this.#identity.dir));
  }

  #setHadFiles(hadFiles: boolean): void {
    if (hadFiles === this.#hadFiles) return;
    this.#hadFiles = hadFiles;
    this.#mark(this.#hadFilesMarker, hadFiles);
  }

  #mark(marker: string, isSet: boolean): void {
    try {
      if (isSet) writeFileSync(marker, `${this.#identity.name}\n`);
      else rmSync(marker, { force: true });
    } catch (error) {
      // A full disk must not keep the agent from supervising the unit.
      console.error(`cannot update ${marker}: ${messageOf(error)}`);
    }
  }
}

/** Whether a directory shows no data. One that cannot be read, as on a failed disk, shows none. */
function isEmpty(dir: string): boolean {
  try {
    const entries = opendirSync(dir);
    try {
      for (let entry = entries.readSync(); entry; entry = entries.readSync())
        if (!entry.isSocket() && !entry.isFIFO() && !NOT_DATA.test(entry.name)) return false;
    } finally {
      entries.closeSync();
    }
  } catch (error) {
    if (errnoOf(error) === undefined) throw error;
  }
  return true;
}
