import { fail } from '../errors.ts';
import type { Loader } from '../modules/loader.ts';
import type { Definition } from '../syntax/ast.ts';
import { describePlace, type Place } from '../syntax/source.ts';
import type { Reference } from '../types/type.ts';
import { flatten } from '../values/value.ts';
import type { Declared, Settings } from './declared.ts';
import type { Resources } from './resources.ts';

interface Override {
  reference: Reference;
  settings: Settings;
  origin: Definition | undefined;
  at: Place;
}

type Warn = (message: string, at: Place) => void;

/** Applies resource overrides, `Type['title'] { … }`, and checks that the overriding code is allowed to. */
export class Overrides {
  readonly #resources: Resources;
  readonly #loader: Loader;
  readonly #warn: Warn;
  readonly #waiting: Override[] = [];

  constructor(resources: Resources, loader: Loader, warn: Warn) {
    this.#resources = resources;
    this.#loader = loader;
    this.#warn = warn;
  }

  /** Applies an override. If its resource is not declared yet, the override waits for `finish`. */
  add(override: Override): void {
    const resource = this.#resources.find(override.reference);
    if (resource) this.#apply(override, resource);
    else this.#waiting.push(override);
  }

  finish(): void {
    for (const override of this.#waiting) {
      const { reference, at } = override;
      this.#apply(
        override,
        this.#resources.find(reference) ?? fail(`cannot override ${reference}: it is never declared`, at),
      );
    }
  }

  /** Sets attributes even if other code has set them already, which a collector is allowed to do. */
  force(resource: Declared, settings: Settings, at: Place): void {
    if (resource.evaluated)
      this.#warn(`${resource} has already been evaluated, so this comes too late for what it declares`, at);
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
    const parent = child?.parent === undefined ? undefined : this.#loader.find('class', child.parent);
    return parent !== undefined && (parent === ancestor || this.#inherits(parent, ancestor));
  }
}
