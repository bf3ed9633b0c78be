// The facts that a site adds to Facter's. Those in data files are read; those that are programs are only recognised.
import { existsSync } from 'node:fs';
import { extname, join } from 'node:path';
import { isRoot } from '../../system/users.ts';
import { fail } from './errors.ts';
import { kindOfPath, namesIn, readBytes, readSource } from './files.ts';
import { parseData } from './hiera/data.ts';
import type { Modules } from './modules.ts';
import { display } from './values/display.ts';
import { type Entry, Hash, type Val } from './values/value.ts';

const SYSTEM_FOLDERS = ['/etc/facter/facts.d', '/etc/puppetlabs/facter/facts.d', '/opt/puppetlabs/facter/facts.d'];
const HOME_FOLDERS = ['.facter/facts.d', '.puppetlabs/opt/facter/facts.d'];

function facterFolders(): string[] {
  if (isRoot()) return SYSTEM_FOLDERS;
  const { HOME } = process.env;
  // After a change of user, HOME may still be a folder that this one cannot enter.
  return HOME ? HOME_FOLDERS.map((folder) => join(HOME, folder)).filter(existsSync) : [];
}

function filesIn(folders: string[]): string[] {
  return folders
    .flatMap((folder) => namesIn(folder).map((name) => join(folder, name)))
    .filter((path) => kindOfPath(path) === 'file');
}

function holdsData(path: string): boolean {
  return ['.txt', '.yaml', '.json'].includes(extname(path));
}

function readFacts(path: string): Entry[] {
  const source = readSource(path);
  if (extname(path) === '.txt') {
    return Array.from(source.text.matchAll(/^([^=\n]+)=(.+)$/gm), ([, name = '', value = '']) => [name, value]);
  }
  const data = parseData(source, extname(path) === '.json' ? 'json' : 'yaml') ?? new Hash();
  if (data instanceof Hash) return data.entries();
  return fail('external facts must be a mapping of names to values', { source, offset: 0 });
}

export class SiteFacts {
  readonly #modules: Modules;
  readonly #external: string[];
  #programs: [path: string, text: string][] | undefined;

  constructor(modules: Modules) {
    this.#modules = modules;
    this.#external = filesIn([...facterFolders(), ...modules.inEach('facts.d')]);
  }

  /** Of two with one name, the later counts. */
  read(): [name: string, value: Val][] {
    return this.#external
      .filter(holdsData)
      .flatMap(readFacts)
      .map(([name, value]) => [display(name).toLowerCase(), value]);
  }

  /** The program that seems to define this fact. */
  findProgram(name: string): string | undefined {
    if (!/^\w+$/.test(name)) return undefined;
    this.#programs ??= [...filesIn(this.#modules.inEach('lib/facter')), ...this.#external]
      .filter((path) => !holdsData(path))
      .map((path) => [path, readBytes(path).toString()]);
    const inRuby = new RegExp(`Facter\\.add[( ]\\s*[:'"]+${name}\\b`);
    const printed = new RegExp(`\\b${name}["']?\\s*[=:]`);
    return this.#programs.find(([path, text]) => (path.includes('/lib/facter/') ? inRuby : printed).test(text))?.[0];
  }
}
