import { schemaOf } from '../../../model/catalog/resource-types.ts';
import { fail } from '../errors.ts';
import { checkLimit } from '../limits.ts';
import { describePlace } from '../syntax/source.ts';
import { flatten } from '../values/value.ts';
import type { Declared } from './declared.ts';

function keyOf(type: string, name: string): string {
  return type === 'file' && name.endsWith('/') ? name.replace(/(?<=[^/])\/+$/, '') : name;
}

/** The resources declared so far, in order, and by every name that they answer to. */
export class Resources {
  readonly all: Declared[] = [];
  readonly #byType = new Map<string, { list: Declared[]; byName: Map<string, Declared> }>();

  add(resource: Declared): void {
    const { type, settings } = resource;
    checkLimit('resources', this.all.push(resource));
    if (!this.#byType.has(type)) this.#byType.set(type, { list: [], byName: new Map() });
    this.ofType(type).push(resource);
    this.#name(resource, resource.title);
    // Two execs may run the same command, and two providers may each have a package of one name.
    const attribute =
      resource.definition || type === 'exec' || type === 'tidy' || (type === 'package' && settings.has('provider'))
        ? undefined
        : schemaOf(type)?.nameAttribute;
    const name = attribute && (settings.get(attribute) ?? settings.get('name'))?.value;
    if (typeof name === 'string') this.#name(resource, name);
    if (!settings.has('alias')) return;
    for (const alias of flatten(resource.get('alias'))) if (typeof alias === 'string') this.#name(resource, alias);
  }

  #name(resource: Declared, name: string): void {
    const byName = this.#byType.get(resource.type)?.byName;
    const key = keyOf(resource.type, name);
    const other = byName?.get(key);
    if (other && other !== resource) {
      const where = other.at ? ` at ${describePlace(other.at)}` : '';
      const clash =
        other.title === resource.title ? 'it is already declared' : `'${name}' also names ${other}, declared`;
      const hint =
        resource.type === 'class' ? '; a class with parameters must be declared before any include of it' : '';
      fail(`cannot declare ${resource}: ${clash}${where}${hint}`);
    }
    byName?.set(key, resource);
  }

  find({ type, title = '' }: { type: string; title?: string | undefined }): Declared | undefined {
    return this.#byType.get(type)?.byName.get(keyOf(type, title));
  }

  ofType(type: string): Declared[] {
    return this.#byType.get(type)?.list ?? [];
  }
}
