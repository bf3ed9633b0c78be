// Functions that replace a module's Ruby: lib/billet/functions/NAME.pp or NAME.js, in any module.

import { createRequire } from 'node:module';
import { dirname } from 'node:path';
import { compileFunction } from 'node:vm';
import { messageOf } from '../../../model/errors.ts';
import { isRecord, own } from '../../../model/value.ts';
import { fail, PuppetError } from '../errors.ts';
import { callFunction } from '../evaluate/call.ts';
import type { BuiltIn, Call } from '../evaluate/scope.ts';
import { readSource } from '../modules/files.ts';
import type { Modules } from '../modules/modules.ts';
import type { Source } from '../syntax/source.ts';
import { display } from '../values/display.ts';
import { Hash, Rich, type Val } from '../values/value.ts';
import { SHIPPED } from './shipped.ts';

/** Finds the source of a replacement function. A user's file takes precedence over a file that billet ships. */
export function findSupplied(name: string, modules: Modules): Source | undefined {
  const files = ['pp', 'js'].map((suffix) => `${name.replaceAll('::', '/')}.${suffix}`);
  const path = modules.findInAny(...files.map((file) => `lib/billet/functions/${file}`));
  return path ? readSource(path) : files.map((file) => own(SHIPPED, file)).find(Boolean);
}

/** Converts a value for JavaScript. A value that has no JavaScript form, such as a Sensitive, is passed unchanged. */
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

/** Turns an exception from the user's code into a PuppetError at the line that threw it. */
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

/** Loads a function from a CommonJS file, which is trusted as a module's Ruby would be. */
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
