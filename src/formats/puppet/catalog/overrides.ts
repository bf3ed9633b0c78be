import type { Compiler } from '../compiler.ts';
import { fail } from '../errors.ts';
import type { Definition } from '../syntax/ast.ts';
import { describePlace, type Place } from '../syntax/source.ts';
import type { Reference } from '../types/type.ts';
import { flatten } from '../values/value.ts';
import type { Declared, Settings } from './declared.ts';

interface Override {
  reference: Reference;
  settings: Settings;
  origin: Definition | undefined;
  at: Place;
}

export class Overrides {
  readonly #compiler: Compiler;
  readonly #waiting: Override[] = [];

  constructor(compiler: Compiler) {
    this.#compiler = compiler;
  }

  /** One whose resource is not declared yet waits for the end. */
  add(override: Override): void {
    const resource = this.#compiler.resources.find(override.reference);
    if (resource) this.#apply(override, resource);
    else this.#waiting.push(override);
  }

  finish(): void {
    for (const override of this.#waiting) {
      const { reference, at } = override;
      this.#apply(
        override,
        this.#compiler.resources.find(reference) ?? fail(`cannot override ${reference}: it is never declared`, at),
      );
    }
  }

  /** Sets the attributes whoever set them before, as a collector may. */
  force(resource: Declared, settings: Settings, at: Place): void {
    if (resource.evaluated)
      this.#compiler.warnOnce(
        `${resource} has already been evaluated, so this comes too late for what it declares`,
        at,
      );
    for (const [name, setting] of settings) {
      const extend = setting.adds && resource.settings.has(name);
      resource.set(name, extend ? { ...setting, value: flatten([resource.get(name), setting.value]) } : setting);
    }
  }

  #apply({ settings, origin, at }: Override, resource: Declared): void {
    const owner = resource.frame?.resource.definition;
    const advice = 'only a class that inherits from there, or a collector, can change it';
    if (origin !== owner && !this.#inherits(origin, owner))
      fail(`cannot override ${resource}: it is declared elsewhere; ${advice}`, at);
    for (const [name, setting] of settings) {
      const current = resource.settings.get(name);
      if (!current || this.#inherits(origin, current.origin) || (current.isDefault && current.origin === origin))
        continue;
      const where = current.at ? ` at ${describePlace(current.at)}` : '';
      fail(`cannot override "${name}" of ${resource}: it is already set${where}; ${advice}`, setting.at);
    }
    this.force(resource, settings, at);
  }

  #inherits(child: Definition | undefined, ancestor: Definition | undefined): boolean {
    const parent = child?.parent === undefined ? undefined : this.#compiler.loader.find('class', child.parent);
    return parent !== undefined && (parent === ancestor || this.#inherits(parent, ancestor));
  }
}
