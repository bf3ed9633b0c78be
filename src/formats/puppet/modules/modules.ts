import { isAbsolute, join, resolve } from 'node:path';
import { kindOfPath, namesIn } from './files.ts';

/** The directories of the module path, and the files in them. */
export class Modules {
  readonly path: string[];
  #directories: Map<string, string> | undefined;

  constructor(path: string[]) {
    this.path = path.map((directory) => resolve(directory));
  }

  /** Each module's directory, by name. Of two modules with the same name, the earlier in the path hides the other. */
  get #all(): Map<string, string> {
    this.#directories ??= new Map(
      this.path.toReversed().flatMap((directory) => namesIn(directory).map((name) => [name, join(directory, name)])),
    );
    return this.#directories;
  }

  directoryOf(module: string): string | undefined {
    return this.#all.get(module);
  }

  /** Finds an absolute path, or `module/file` in that module's `files` or `templates`. */
  findFile(name: string, within: 'files' | 'templates'): string | undefined {
    const [module = '', ...rest] = name.split('/');
    const directory = this.directoryOf(module);
    const path = isAbsolute(name) ? name : directory && join(directory, within, ...rest);
    return path && kindOfPath(path) ? path : undefined;
  }

  /** Finds a file that any module may supply, such as a function written in Ruby. */
  findInAny(...paths: string[]): string | undefined {
    return [...this.#all.values()].flatMap((directory) => paths.map((path) => join(directory, path))).find(kindOfPath);
  }

  /** Where each module would have this file or directory. */
  inEach(path: string): string[] {
    return [...this.#all.values()].map((directory) => join(directory, path));
  }
}
