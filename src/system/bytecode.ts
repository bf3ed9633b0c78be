// Bundles start from bytecode that the build saved, which spares parsing and compiling them in every run.
import { readFileSync } from 'node:fs';
import { Script } from 'node:vm';

/** V8 checks only the length of the source, so saved bytecode starts with all of it, and with the Node that made it. */
export function stampOf(source: Buffer): Buffer {
  return Buffer.concat([Buffer.from(`${process.version} ${process.arch} ${source.length}\n`), source]);
}

/** `node` is the version that made it. */
export function savedBytecode(filename: string): { node: string; bytes: Buffer } | undefined {
  try {
    const bytes = readFileSync(`${filename}.cache`);
    return { node: bytes.toString('latin1', 0, bytes.indexOf(' ')), bytes };
  } catch {
    // It runs as well without, only later.
    return undefined;
  }
}

export function compile(source: Buffer, filename: string): Script {
  const [saved, stamp] = [savedBytecode(filename)?.bytes, stampOf(source)];
  const cachedData = saved?.subarray(0, stamp.length).equals(stamp) ? saved.subarray(stamp.length) : undefined;
  return new Script(`(function(exports,require,module,__filename,__dirname){${source}\n})`, { filename, cachedData });
}

/** Each takes a millisecond or more to load, and most runs use none, although some part of their program names it. */
const SELDOM_USED = /^(node:)?(child_process|crypto|https|module|os|readline|tls|v8|zlib)$/;

/** Stands for one of Node's modules, which is loaded when it is first read from. */
function onFirstUse(id: string): object {
  return Object.create(new Proxy({}, { get: (_, name) => require(id)[name] }));
}

/** Gives a `require` for a program's bundles, and for use inside them. `find` gives one's source and file name. */
export function loaderFor(find: (name: string) => [source: Buffer, filename: string]): (id: string) => unknown {
  const loaded = new Map<string, { exports: unknown }>();
  const load = (id: string): unknown => {
    if (!id.startsWith('./')) return SELDOM_USED.test(id) ? onFirstUse(id) : require(id);
    let bundle = loaded.get(id);
    if (!bundle) {
      bundle = { exports: {} };
      loaded.set(id, bundle);
      const [source, filename] = find(id.slice('./'.length));
      compile(source, filename).runInThisContext()(bundle.exports, load, bundle, filename, __dirname);
    }
    return bundle.exports;
  };
  return load;
}
