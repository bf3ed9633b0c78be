// The state that the parts of one application's translation share.
import type { Problems } from '../../problems/problems.ts';
import type { Entity } from '../entities/entity.ts';
import type { Application } from '../entities/layout.ts';
import { at, type Tree } from '../native-tree.ts';
import { attempt, refuse } from '../refusal.ts';
import { type Found, findConfig, mappingAt } from '../values/config.ts';
import { partsOf, textFrom } from '../values/results.ts';
import { sensorOf } from '../values/sensors.ts';
import { type Translation, View } from '../values/view.ts';
import { Variables } from './script.ts';

export const PID_FILE = 'pid.txt';

export type Wrap = (script: string) => string;

export class Software {
  readonly application: Application;
  readonly entity: Entity;
  readonly view: View;
  readonly problems: Problems;
  readonly env = new Variables();
  hasScripts = false;
  hasService = false;
  namesInstallDir = false;

  constructor(translation: Translation, application: Application) {
    this.application = application;
    this.entity = application.entity;
    this.view = new View(translation, application);
    this.problems = translation.problems;
  }

  /** Reads a config key. A refusal is reported, and returns undefined. */
  read<T>(key: string, convert: (found: Found) => T): T | undefined {
    return attempt(this.problems, () => {
      const found = findConfig(this.view, this.entity, key);
      return found && convert(found);
    });
  }

  has(key: string): boolean {
    return this.read(key, () => true) ?? false;
  }

  setVariables(): void {
    const { view, entity, env, problems } = this;
    attempt(problems, () => {
      if (entity.kind === 'process') {
        const [run, install] = ['run.dir', 'install.dir'].map((sensor) => sensorOf(view, entity, sensor, entity.place));
        if (!run || !install) return;
        env.set('INSTALL_DIR', install, entity.place);
        env.set('RUN_DIR', run, entity.place);
        env.set('PID_FILE', textFrom([...partsOf(run), `/${PID_FILE}`]), entity.place);
      }
      env.setAll(mappingAt(view, entity, 'shell.env'), problems);
    });
  }

  /** The text of a command, after `preamble`. Returns undefined for a command that does nothing. */
  script({ result, place }: Found, preamble = '', env = this.env, wrap: Wrap = (script) => script): Tree {
    if (result.kind !== 'plain' && result.kind !== 'text') refuse(place, 'a command must be text');
    const script = env.script(partsOf(result), place);
    if (/^\s*(true)?\s*$/.test(script)) return undefined;
    this.hasScripts = true;
    this.namesInstallDir ||= script.includes('INSTALL_DIR');
    return at(place, preamble + wrap(script));
  }

  /** The line that takes a script from the unit's directory to where Brooklyn runs it. */
  enter(directory: 'run' | 'install' | 'home'): string {
    if (directory === 'run') return this.has('run.dir') ? 'cd "$RUN_DIR"\n' : '';
    return directory === 'home' ? 'cd ~\n' : 'cd "$INSTALL_DIR"\n';
  }

  command(key: string, directory: 'run' | 'install' | 'home'): Tree {
    return this.read(key, (found) => this.script(found, this.enter(directory)));
  }
}
