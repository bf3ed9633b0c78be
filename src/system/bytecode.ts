// Bundles start from bytecode that the build saved, which spares parsing and compiling them in every run.
import { Script } from 'node:vm';

export interface Bundle {
  source: Buffer;
  filename: string;
  /** It must be of this very source, since V8 checks only the length. */
  bytecode?: Buffer;
}

/** Bytecode is of use only to the Node that made it. */
export const RUNTIME = `${process.version}-${process.arch}`;

/** Each takes a millisecond or more to load, and many runs need none, although some part of their program names it. */
const SELDOM_USED = /^(node:)?(child_process|crypto|fs\/promises|https?|module|os|readline|tls|v8|zlib)$/;

export function compile({ source, filename, bytecode: cachedData }: Bundle): Script {
  return new Script(`(function(exports,require,module,__filename,__dirname){${source}\n})`, { filename, cachedData });
}

/** Stands for one of Node's modules, which is loaded when it is first read from. */
function onFirstUse(id: string): object {
  let loaded: Record<string | symbol, unknown> | undefined;
  const get = (_: object, name: string | symbol): unknown => {
    loaded ??= require(id);
    return loaded?.[name];
  };
  // As a prototype, since the bundler's default imports keep only that.
  return Object.create(new Proxy({}, { get }));
}

/** Gives a `require` for a program's bundles, and for use inside them. */
export function loaderFor(find: (name: string) => Bundle): (id: string) => unknown {
  const loaded = new Map<string, { exports: unknown }>();
  const load = (id: string): unknown => {
    if (!id.startsWith('./')) return SELDOM_USED.test(id) ? onFirstUse(id) : require(id);
    let module = loaded.get(id);
    if (!module) {
      module = { exports: {} };
      loaded.set(id, module);
      const bundle = find(id.slice('./'.length));
      compile(bundle).runInThisContext()(module.exports, load, module, bundle.filename, __dirname);
    }
    return module.exports;
  };
  return load;
}
