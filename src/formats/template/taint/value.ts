// A value that a template made from a secret is wrapped, and says which parts of its text are secret.
import type { Context } from 'liquidjs';
import { isRecord, replaceParts } from '../../../model/value.ts';
import { liquidjs } from '../library.ts';

/** Text or a number that holds a secret. To Liquid it is a Drop, which conditions take for its plain value. */
export class Tainted {
  readonly #value: string | number;
  readonly #forms: string[];

  constructor(value: string | number, forms: string[]) {
    this.#value = value;
    this.#forms = forms;
  }

  /** The secret parts of a value's text. The method is static, since a template can read any property of a Drop. */
  static formsOf(tainted: Tainted): string[] {
    return tainted.#forms;
  }

  valueOf(): string | number {
    return this.#value;
  }

  toString(): string {
    return String(this.#value);
  }

  liquidMethodMissing(key: string | number, context: Context): unknown {
    const part: unknown = context.readProperty(this.#value as never, key);
    return typeof part === 'string' ? taint(part) : part;
  }
}

/** Liquid's class of objects that stand for a value. There are none until Liquid has been loaded. */
let Drop: (abstract new () => object) | undefined;

/** Makes `Tainted` a Drop. It cannot be declared as one, since that would load Liquid with this module. */
export function trackValues(): void {
  Drop = liquidjs().Drop;
  Object.setPrototypeOf(Tainted.prototype, Drop.prototype);
}

function isDrop(value: unknown): boolean {
  return isTainted(value) || (Drop !== undefined && value instanceof Drop);
}

export function isTainted(value: unknown): value is Tainted {
  return value instanceof Tainted;
}

/** Marks a value for a template's scope. `forms` are the parts of its text that are secret; by default, all of it. */
export function taint(value: string | number, forms: string[] = [String(value)]): unknown {
  const kept = [...new Set(forms)].filter((form) => form.trim() !== '');
  return kept.length > 0 ? new Tainted(value, kept) : value;
}

/** The same value with no marks. */
export function untaint(value: unknown): unknown {
  return replaceParts(value, isTainted, (part) => part.valueOf());
}

/** The forms that secrets take anywhere in `value`. */
export function secretForms(value: unknown): string[] {
  return leavesOf(value, true).filter(isTainted).flatMap(Tainted.formsOf);
}

/**
 * Flattens lists to their leaves. Mappings are entered only on request, since reading a unit's exports computes them.
 */
export function leavesOf(value: unknown, inMappings: boolean): unknown[] {
  if (Array.isArray(value)) return value.flatMap((item) => leavesOf(item, inMappings));
  if (inMappings && isRecord(value) && !isDrop(value)) return leavesOf(Object.values(value), true);
  return [value];
}
