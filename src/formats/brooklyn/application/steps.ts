// Translates the steps before the launch into resources, in Brooklyn's order.
import { basename, dirname, isAbsolute, join, resolve } from 'node:path';
import { shellWord } from '../../../model/util/shell.ts';
import { readText } from '../../files/files.ts';
import { quote } from '../../problems/problems.ts';
import { literalTemplate } from '../../template/template.ts';
import { type Place, scalarOf } from '../../yaml/node.ts';
import { isRemote } from '../entities/catalog.ts';
import { at, type Tree } from '../native-tree.ts';
import { attempt, refuse } from '../refusal.ts';
import { type Found, findConfig, flagIn, mappingAt, textIn } from '../values/config.ts';
import { fillTemplate } from '../values/evaluate.ts';
import { known, partsOf, templateOf } from '../values/results.ts';
import { INSTALL_DIRECTORY } from '../values/sensors.ts';
import type { Software } from './software.ts';

const UNPACKED = `${INSTALL_DIRECTORY}/.unpacked`;

function directoryIn(found: Found): string | undefined {
  const path = textIn(found);
  return path === undefined || isAbsolute(path) ? path : refuse(found.place, 'this must be an absolute path');
}

class Steps {
  readonly list: Tree[] = [];
  readonly #software: Software;
  readonly #installDir: string;
  readonly #runDir: string;
  readonly #directories = new Set<string>();
  /** The last command, and the files since it. Each step requires these, so that it is skipped if one of them fails. */
  #last: string[] = [];
  #since: string[] = [];

  constructor(software: Software) {
    this.#software = software;
    this.#installDir = software.read('install.dir', directoryIn) ?? INSTALL_DIRECTORY;
    this.#runDir = software.read('run.dir', directoryIn) ?? '.';
    this.#makeDirectory(this.#installDir);
    this.#makeDirectory(this.#runDir);
  }

  /**
   * Adds a command that runs once. Creating the install directory refreshes it, and the refresh stays pending until the
   * command succeeds.
   */
  run(title: string, command: Tree): void {
    if (command === undefined) return;
    const require = [...this.#last, ...this.#since];
    const once = { refreshonly: true, subscribe: `file:${INSTALL_DIRECTORY}` };
    this.list.push({ exec: title, command, timeout: 0, ...once, require });
    this.#last = [`exec:${title}`];
    this.#since = [];
  }

  command(key: string, directory: 'run' | 'install' | 'home'): void {
    this.run(key.replace('.command', '').replace('.', '-'), this.#software.command(key, directory));
  }

  files(stage: string): void {
    const { view, entity, problems } = this.#software;
    const isRuntime = stage === 'runtime';
    for (const kind of ['files', 'templates']) {
      for (const [url, { get, place }] of attempt(problems, () => mappingAt(view, entity, `${kind}.${stage}`)) ?? []) {
        attempt(problems, () => {
          const target = textIn({ result: get(), place }) ?? refuse(place, 'say where this file goes');
          if (target.startsWith('~')) refuse(place, 'a file cannot go to "~"; write a relative or an absolute path');
          const directory = isRuntime ? this.#runDir : this.#installDir;
          const content = kind === 'files' ? { source: this.#source(url, place) } : this.#template(url, place);
          // The commands of an earlier stage run once, and may have edited their files.
          const keeping = isRuntime
            ? { notify: this.#software.hasService ? 'service' : undefined }
            : { replace: false };
          this.#put(
            'file',
            target.startsWith('/') ? target : join(directory, target),
            { ...content, ...keeping },
            place,
          );
        });
      }
    }
  }

  /** Adds the download, and returns a function that adds the later step that unpacks it. */
  download(found: Found): () => void {
    const { view, entity, problems } = this.#software;
    const { place } = found;
    const url = (textIn(found) ?? '').replace(/\$\{([^}]*)\}/g, (whole, name) => {
      const value = name === 'version' ? textIn(findConfig(view, entity, 'install.version')) : undefined;
      return (
        value ?? refuse(place, `cannot fill in ${whole}: only \${version} is known, once "install.version" is set`)
      );
    });
    if (!url) return () => undefined;
    const isOnMachine = url.startsWith('file:///') && !view.translation.catalog.locate(url, place);
    if (isOnMachine) problems.warn(place, `there is no ${quote(url)} on this host, so each machine must have it`);
    const source = isOnMachine ? literalTemplate(url) : this.#source(url, place);
    const name = basename(url.replace(/[?#].*/s, ''));
    const path = join(this.#installDir, name);
    this.#put('file', path, { source, replace: false }, place);
    return () => {
      // A zip becomes an archive resource, since few machines have unzip.
      const isZip = /\.zip$/i.test(name);
      if (isZip) this.#put('archive', UNPACKED, { source }, place);
      const isTar = /\.(tar(\.(gz|bz2|xz))?|tgz|tbz2?|txz)$/i.test(name);
      let command = `cp ${shellWord(path)}`;
      if (isZip) command = `cp -a ${UNPACKED}/.`;
      if (isTar) command = `tar -xf ${shellWord(path)} -C`;
      this.run('unpack', `${command} ${shellWord(this.#runDir)}`);
    };
  }

  /**
   * Adds a step that makes an absolute directory. Inside the unit's directory, billet makes missing directories by
   * itself.
   */
  #makeDirectory(path: string): void {
    if (!isAbsolute(path) || this.#directories.has(path)) return;
    this.#directories.add(path);
    this.run(`make ${path}`, `mkdir -p ${shellWord(path)}`);
  }

  #put(type: 'file' | 'archive', path: string, attributes: Record<string, Tree>, place: Place): void {
    this.#makeDirectory(dirname(path));
    const title = literalTemplate(path);
    this.list.push(at(place, { [type]: title, ...attributes, require: this.#last }));
    this.#since.push(`${type}:${title}`);
  }

  #source(url: string, place: Place): string {
    return literalTemplate(isRemote(url) ? url : resolve(this.#software.view.translation.catalog.require(url, place)));
  }

  #template(url: string, place: Place): Record<string, Tree> {
    const { view, entity, problems } = this.#software;
    const { catalog } = view.translation;
    const file = catalog.require(url, place);
    const text = problems.attempt(place, () => readText(catalog.files, file)) ?? '';
    const extra = findConfig(view, entity, 'template.substitutions')?.result ?? known(null, place);
    const filled = fillTemplate(view, entity, scalarOf({ origin: { file, text }, offset: 0 }, text), extra);
    return { content: templateOf(partsOf(filled)) };
  }
}

export function resourcesOf(software: Software): Tree[] {
  const steps = new Steps(software);
  const isProcess = software.entity.kind === 'process';
  let unpack: (() => void) | undefined;
  steps.files('preinstall');
  steps.command('pre.install.command', 'home');
  if (!software.read('skip.install', flagIn)) {
    steps.files('install');
    if (isProcess) {
      unpack = software.read('download.url', (found) => steps.download(found));
      steps.command('install.command', 'install');
    }
  }
  steps.command('post.install.command', 'home');
  steps.files('customize');
  steps.command('pre.customize.command', 'home');
  unpack?.();
  if (isProcess) steps.command('customize.command', 'run');
  steps.command('post.customize.command', 'home');
  steps.files('runtime');
  if (!software.hasService) {
    steps.command('pre.launch.command', 'home');
    steps.command('post.launch.command', 'home');
  }
  return steps.list.length > 0 || software.namesInstallDir
    ? [{ file: INSTALL_DIRECTORY, ensure: 'directory' }, ...steps.list]
    : [];
}
