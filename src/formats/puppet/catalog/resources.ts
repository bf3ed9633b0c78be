import { schemaOf } from '../../../model/resource-types.ts';
import { describePosition, fail, positionOf } from '../errors.ts';
import { checkLimit } from '../limits.ts';
import { flatten } from '../values/value.ts';
import type { Declared } from './declared.ts';

function keyOf(type: string, name: string): string {
  const isFolder = type === 'file' && name.endsWith('/');
  return `${type}[${isFolder ? name.replace(/(?<=[^/])\/+$/, '') : name}`;
}

/** The resources declared so far, in order, and by every name that they answer to. */
export class Resources {
  readonly all: Declared[] = [];
  readonly #byName = new Map<string, Declared>();
  readonly #byType = new Map<string, Declared[]>();

  add(resource: Declared): void {
    const { type } = resource;
    checkLimit('resources', this.all.push(resource));
    this.#name(resource, resource.title);
    // Two execs may run the same command, and two providers may each have a package of one name.
    const attribute =
      type === 'exec' || (type === 'package' && resource.settings.has('provider'))
        ? undefined
        : schemaOf(type)?.nameAttribute;
    const name = attribute && (resource.get(attribute) ?? resource.get('name'));
    if (typeof name === 'string') this.#name(resource, name);
    if (resource.settings.has('alias')) {
      for (const alias of flatten(resource.get('alias'))) if (typeof alias === 'string') this.#name(resource, alias);
    }
    const ofType = this.#byType.get(type);
    if (ofType) ofType.push(resource);
    else this.#byType.set(type, [resource]);
  }

  #name(resource: Declared, name: string): void {
    const key = keyOf(resource.type, name);
    const other = this.#byName.get(key);
    if (other && other !== resource) {
      const where = other.at ? ` at ${describePosition(positionOf(other.at))}` : '';
      const clash =
        other.title === resource.title ? 'it is already declared' : `'${name}' also names ${other}, declared`;
      const hint =
        resource.type === 'class' ? '; a class with parameters must be declared before any include of it' : '';
      fail(`cannot declare ${resource}: ${clash}${where}${hint}`);
    }
    this.#byName.set(key, resource);
  }

  find({ type, title = '' }: { type: string; title?: string | undefined }): Declared | undefined {
    return this.#byName.get(keyOf(type, title));
  }

  ofType(type: string): Declared[] {
    return this.#byType.get(type) ?? [];
  }
}
