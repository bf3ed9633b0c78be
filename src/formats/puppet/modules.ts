import { isAbsolute, join, resolve } from 'node:path';
import { kindOfPath, namesIn, readBytes } from './files.ts';

const EXTERNAL_FACTS = ['/etc/facter/facts.d', '/etc/puppetlabs/facter/facts.d', '/opt/puppetlabs/facter/facts.d'];

/** The folders of the module path, and the files in them. */
export class Modules {
  readonly path: string[];
  #folders: Map<string, string> | undefined;
  #factFiles: [path: string, text: string][] | undefined;

  constructor(path: string[]) {
    this.path = path.map((folder) => resolve(folder));
  }

  /** Of two modules with one name, the earlier in the path hides the other. */
  get #all(): Map<string, string> {
    this.#folders ??= new Map(
      this.path.toReversed().flatMap((folder) => namesIn(folder).map((name) => [name, join(folder, name)])),
    );
    return this.#folders;
  }

  folderOf(module: string): string | undefined {
    return this.#all.get(module);
  }

  /** Finds an absolute path, or `module/file` in that module's `files` or `templates`. */
  findFile(name: string, within: 'files' | 'templates'): string | undefined {
    const [module = '', ...rest] = name.split('/');
    const folder = this.folderOf(module);
    const path = isAbsolute(name) ? name : folder && join(folder, within, ...rest);
    return path && kindOfPath(path) ? path : undefined;
  }

  /** Finds a file that any module may supply, such as a function written in Ruby. */
  findInAny(...paths: string[]): string | undefined {
    return [...this.#all.values()].flatMap((folder) => paths.map((path) => join(folder, path))).find(kindOfPath);
  }

  /** The file that seems to define this fact, in Ruby or as an external fact. */
  findCustomFact(name: string): string | undefined {
    if (!/^\w+$/.test(name)) return undefined;
    this.#factFiles ??= [...this.#all.values()]
      .flatMap((module) => [join(module, 'lib/facter'), join(module, 'facts.d')])
      .concat(EXTERNAL_FACTS)
      .flatMap((folder) => namesIn(folder).map((file) => join(folder, file)))
      .filter((path) => kindOfPath(path) === 'file')
      .map((path) => [path, readBytes(path).toString()]);
    const inRuby = new RegExp(`Facter\\.add[( ]\\s*[:'"]+${name}\\b`);
    const external = new RegExp(`\\b${name}["']?\\s*[=:]`);
    return this.#factFiles.find(([path, text]) => (path.includes('/lib/facter/') ? inRuby : external).test(text))?.[0];
  }
}
