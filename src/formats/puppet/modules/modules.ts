import { isAbsolute, join, resolve } from 'node:path';
import { kindOfPath, namesIn } from './files.ts';

/** The folders of the module path, and the files in them. */
export class Modules {
  readonly path: string[];
  #folders: Map<string, string> | undefined;

  constructor(path: string[]) {
    this.path = path.map((folder) => resolve(folder));
  }

  /** Each module's folder, by name. Of two modules with the same name, the earlier in the path hides the other. */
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

  /** Where each module would have this file or folder. */
  inEach(path: string): string[] {
    return [...this.#all.values()].map((folder) => join(folder, path));
  }
}
