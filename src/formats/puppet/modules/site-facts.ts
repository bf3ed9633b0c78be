// The facts that a site adds to Facter's. Those in facts.d are read or run; those in Ruby are only recognised.
import { spawnSync } from 'node:child_process';
import { existsSync, statSync } from 'node:fs';
import { extname, join } from 'node:path';
import { errnoOf, messageOf } from '../../../model/errors.ts';
import { describeEnd } from '../../../system/processes/run.ts';
import { isRoot } from '../../../system/processes/users.ts';
import { fail } from '../errors.ts';
import { Source } from '../syntax/source.ts';
import { parseData } from '../values/deserialize.ts';
import { display } from '../values/display.ts';
import { type Entry, Hash, type Val } from '../values/value.ts';
import { kindOfPath, namesIn, readBytes, readSource } from './files.ts';
import type { Modules } from './modules.ts';

const SYSTEM_DIRECTORIES = ['/etc/facter/facts.d', '/etc/puppetlabs/facter/facts.d', '/opt/puppetlabs/facter/facts.d'];
const HOME_DIRECTORIES = ['.facter/facts.d', '.puppetlabs/opt/facter/facts.d'];

function facterDirectories(): string[] {
  if (isRoot()) return SYSTEM_DIRECTORIES;
  const { HOME } = process.env;
  // After a change of user, HOME may still be a directory that this one cannot enter.
  return HOME ? HOME_DIRECTORIES.map((directory) => join(HOME, directory)).filter(existsSync) : [];
}

function filesIn(directories: string[]): string[] {
  return directories
    .flatMap((directory) => namesIn(directory).map((name) => join(directory, name)))
    .filter((path) => kindOfPath(path) === 'file');
}

const suffixOf = (path: string): string => extname(path).toLowerCase();

function holdsData(path: string): boolean {
  return ['.txt', '.yaml', '.json'].includes(suffixOf(path));
}

function isProgram(path: string): boolean {
  return (
    !holdsData(path) &&
    !/\/\.[^/]*$|\.(bak|orig|bat|cmd|com|exe|ps1)$/.test(path) &&
    (statSync(path).mode & 0o111) !== 0
  );
}

function readPairs(text: string): Entry[] {
  return Array.from(text.matchAll(/^([^=\n]+)=(.+)$/gm), ([, name = '', value = '']) => [name, value]);
}

const PROGRAM_TIMEOUT_MS = 60_000;

/**
 * Runs a fact script, and fails if the script does. Facter would go on without those facts, which could send the
 * manifest down the wrong branch.
 */
function runProgram(path: string): Entry[] {
  const options = { encoding: 'utf8', timeout: PROGRAM_TIMEOUT_MS, killSignal: 'SIGKILL', maxBuffer: 1 << 24 } as const;
  const { status, signal, error, stdout, stderr } = spawnSync(path, { ...options, stdio: ['ignore', 'pipe', 'pipe'] });
  if (status !== 0) {
    const timedOut = errnoOf(error) === 'ETIMEDOUT';
    const end =
      error && !timedOut ? `could not run (${messageOf(error)})` : describeEnd({ code: status, signal, timedOut });
    const last = stderr?.trim().split('\n').at(-1);
    fail(`cannot get facts from ${path}: it ${end}${last ? ` (${last})` : ''}; fix it, or remove it`);
  }
  const isData = /^\s*(---|\{|[\w-]+:(\s|$))/.test(stdout);
  return isData ? readMapping(new Source(`the output of ${path}`, stdout), 'yaml') : readPairs(stdout);
}

function readFacts(path: string): Entry[] {
  if (!holdsData(path)) return isProgram(path) ? runProgram(path) : [];
  const source = readSource(path);
  if (suffixOf(path) === '.txt') return readPairs(source.text.replace(/^\ufeff/, ''));
  return readMapping(source, suffixOf(path) === '.json' ? 'json' : 'yaml');
}

function readMapping(source: Source, format: 'json' | 'yaml'): Entry[] {
  const data = parseData(source, format) ?? new Hash();
  if (data instanceof Hash) return data.entries();
  return fail('external facts must be a mapping of names to values', { source, offset: 0 });
}

export class SiteFacts {
  readonly #modules: Modules;
  readonly #external: string[];
  #programs: [path: string, text: string][] | undefined;

  constructor(modules: Modules) {
    this.#modules = modules;
    this.#external = filesIn([...facterDirectories(), ...modules.inEach('facts.d')]);
  }

  /** Reads the external facts. Of two facts with the same name, the later wins. */
  read(): [name: string, value: Val][] {
    return this.#external.flatMap(readFacts).map(([name, value]) => [display(name).toLowerCase(), value]);
  }

  /** The Ruby that seems to define this fact, or the script that would if it were executable. */
  findProgram(name: string): string | undefined {
    if (!/^\w+$/.test(name)) return undefined;
    this.#programs ??= [...filesIn(this.#modules.inEach('lib/facter')), ...this.#external]
      .filter((path) => !holdsData(path) && (path.includes('/lib/facter/') || !isProgram(path)))
      .map((path) => [path, readBytes(path).toString()]);
    const inRuby = new RegExp(`Facter\\.add[( ]\\s*[:'"]+${name}\\b`);
    const printed = new RegExp(`\\b${name}["']?\\s*[=:]`);
    return this.#programs.find(([path, text]) => (path.includes('/lib/facter/') ? inRuby : printed).test(text))?.[0];
  }
}
