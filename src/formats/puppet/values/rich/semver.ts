// Puppet's semantic versions and ranges, which follow npm's rules.
import type { Range, SemVer as Version } from 'semver';
import { fail } from '../../errors.ts';
import { Rich } from '../value.ts';

/** Loaded on first use, since few manifests need it. */
function library(): typeof import('semver') {
  return require('semver');
}

function parseVersion(text: string): Version | null {
  // The library also accepts a leading "v" and surrounding space, and Puppet does not.
  return /^\d\S*$/.test(text) ? library().parse(text) : null;
}

function parseRange(text: string): Range | null {
  const { Range: RangeClass } = library();
  try {
    return new RangeClass(text);
  } catch {
    return null;
  }
}

export class SemVer extends Rich {
  readonly kind = 'SemVer';
  readonly version: Version;
  readonly #text: string;

  constructor(text: string) {
    super();
    this.version = parseVersion(text) ?? fail(`'${text}' is not a semantic version, such as 1.2.3`);
    this.#text = text;
  }

  toString(): string {
    return this.#text;
  }

  override compare(other: SemVer): number {
    return this.version.compare(other.version);
  }
}

export class SemVerRange extends Rich {
  readonly kind = 'SemVerRange';
  readonly #range: Range;
  readonly #text: string;

  constructor(text: string) {
    super();
    this.#range = parseRange(text) ?? fail(`'${text}' is not a range of versions, such as >=1.2.0`);
    this.#text = text;
  }

  toString(): string {
    return this.#text;
  }

  /** A prerelease is in a range only if the range names a prerelease of the same version. */
  includes({ version }: SemVer): boolean {
    return this.#range.test(version);
  }
}
