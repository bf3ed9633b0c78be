// Functions that stand in for a module's Ruby: lib/billet/functions/NAME.pp or NAME.js, in any module.
import { createRequire } from 'node:module';
import { dirname } from 'node:path';
import { compileFunction } from 'node:vm';
import { messageOf } from '../../../model/errors.ts';
import { isRecord, own } from '../../../model/value.ts';
import { fail, PuppetError } from '../errors.ts';
import { type BuiltIn, type Call, callFunction } from '../evaluate/call.ts';
import { readSource } from '../modules/files.ts';
import type { Modules } from '../modules/modules.ts';
import type { Source } from '../syntax/source.ts';
import { display } from '../values/display.ts';
import { Hash, Rich, type Val } from '../values/value.ts';
import { SHIPPED } from './shipped.ts';

/** A user's file comes before the one that billet ships. */
export function findSupplied(name: string, modules: Modules): Source | undefined {
  const files = ['pp', 'js'].map((suffix) => `${name.replaceAll('::', '/')}.${suffix}`);
  const path = modules.findInAny(...files.map((file) => `lib/billet/functions/${file}`));
  return path ? readSource(path) : files.map((file) => own(SHIPPED, file)).find(Boolean);
}

/** What JavaScript has no form for, such as a Sensitive value, passes through as it is. */
function toJavaScript(value: Val): unknown {
  if (Array.isArray(value)) return value.map(toJavaScript);
  if (value instanceof Hash)
    return Object.fromEntries(value.entries().map(([key, item]) => [display(key), toJavaScript(item)]));
  return typeof value === 'bigint' && Number.isSafeInteger(Number(value)) ? Number(value) : value;
}

function fromJavaScript(value: unknown): Val {
  if (Array.isArray(value)) return Array.from(value, fromJavaScript);
  if (typeof value === 'number') return Number.isSafeInteger(value) ? BigInt(value) : value;
  if (value === undefined || value === null) return null;
  if (['string', 'boolean', 'bigint'].includes(typeof value) || value instanceof Rich) return value as Val;
  if (isRecord(value) && [null, Object.prototype].includes(Object.getPrototypeOf(value)))
    return new Hash(Object.entries(value).map(([key, item]) => [key, fromJavaScript(item)]));
  throw new Error(`it gave a ${(value as object).constructor.name}; give plain data, and give it at once`);
}

/** Turns what the user's code throws into a fault at its own line. */
function guarded<T>(name: string, { file }: Source, work: () => T): T {
  try {
    return work();
  } catch (error) {
    if (error instanceof PuppetError) throw error;
    const [, line, column = 1] = /^:(\d+)(?::(\d+))?/.exec(String((error as Error)?.stack).split(file)[1] ?? '') ?? [];
    return fail(
      `${name}() failed: ${messageOf(error)}`,
      line ? { file, line: Number(line), column: Number(column) } : undefined,
    );
  }
}

/** The file is a CommonJS module, and is trusted as a module's Ruby would be. */
export function loadJavaScript(name: string, source: Source): BuiltIn {
  const module: { exports: unknown } = { exports: {} };
  guarded(name, source, () => {
    const run = compileFunction(source.text, ['module', 'require', '__dirname'], { filename: source.file });
    run(module, (id: string) => createRequire(source.file)(id), dirname(source.file));
  });
  const { exports } = module;
  if (typeof exports !== 'function')
    return fail(`this file must set module.exports to the function ${name}`, { source, offset: 0 });
  return {
    parameters: '*$arguments',
    run(call: Call, args: Val[]) {
      const puppet = {
        call: (callee: string, ...values: unknown[]) =>
          toJavaScript(callFunction({ ...call, name: callee }, values.map(fromJavaScript))),
      };
      return call.scope.compiler.budget.call(() =>
        guarded(name, source, () => fromJavaScript(exports.apply(puppet, args.map(toJavaScript)))),
      );
    },
  };
}
