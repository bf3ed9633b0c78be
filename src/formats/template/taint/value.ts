// A value that a template made from a secret is wrapped, and says which parts of its text are secret.
import { type Context, Drop } from 'liquidjs';
import { isRecord, replaceParts } from '../../../model/value.ts';

/** Text or a number that holds a secret. To Liquid's conditions it is its plain value. */
export class Tainted extends Drop {
  readonly #value: string | number;
  readonly #forms: string[];

  constructor(value: string | number, forms: string[]) {
    super();
    this.#value = value;
    this.#forms = forms;
  }

  /** The secret parts of a value's text. The method is static, since a template can read any property of a Drop. */
  static formsOf(tainted: Tainted): string[] {
    return tainted.#forms;
  }

  override valueOf(): string | number {
    return this.#value;
  }

  override toString(): string {
    return String(this.#value);
  }

  override liquidMethodMissing(key: string | number, context: Context): unknown {
    const part: unknown = context.readProperty(this.#value as never, key);
    return typeof part === 'string' ? taint(part) : part;
  }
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
  if (inMappings && isRecord(value) && !(value instanceof Drop)) return leavesOf(Object.values(value), true);
  return [value];
}
