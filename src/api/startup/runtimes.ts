// Where a Node for a machine comes from: the controller's own program, or what the location names.
import { createHash, randomUUID } from 'node:crypto';
import { closeSync, createReadStream, createWriteStream, existsSync, openSync, readSync } from 'node:fs';
import { mkdir, rename, rm, stat } from 'node:fs/promises';
import { machine } from 'node:os';
import { dirname, join } from 'node:path';
import type { Readable } from 'node:stream';
import { pipeline } from 'node:stream/promises';
import type { Env, Runtime } from '../../controller/controller.ts';
import { BilletError, messageOf } from '../../model/errors.ts';
import { isRecord } from '../../model/value.ts';
import { expandTilde } from '../../system/home/home.ts';
import { httpGet } from '../../system/http.ts';

/** Unlike `process.execPath`, this leads to the running program even after an upgrade has replaced its file. */
const OWN_PROGRAM = '/proc/self/exe';
const IDLE_TIMEOUT_MS = 60_000;

/** `cache` keeps each runtime that a location has named, by its checksum. */
export function runtimes(cache: string): Env['runtimes'] {
  const fetches = new Map<string, Promise<void>>();
  const named = (source: string, sha256: string): Runtime => ({
    name: sha256,
    description: `the runtime ${source}`,
    archive: /\.(tar(\.\w+)?|tgz)($|\?)/.test(source),
    needs: {},
    async open() {
      const path = join(cache, sha256);
      if (!fetches.has(path) && !existsSync(path))
        fetches.set(
          path,
          fetchIntoCache(source, sha256, path).finally(() => fetches.delete(path)),
        );
      await fetches.get(path);
      return openFile(path);
    },
  });
  return ({ runtime }) => [
    ownRuntime(),
    ...(isRecord(runtime) ? [named(String(runtime.source), String(runtime.sha256).toLowerCase())] : []),
  ];
}

function ownRuntime(): Runtime {
  // An ELF file names its loader right after its headers.
  const start = Buffer.alloc(4096);
  const fd = openSync(OWN_PROGRAM, 'r');
  readSync(fd, start);
  closeSync(fd);
  const loader = /\/[\w./-]*\/ld[\w.-]*\.so[\d.]*/.exec(start.toString('latin1'))?.[0];
  return {
    name: `node-${process.version}-${process.arch}`,
    description: "the controller's Node",
    archive: false,
    needs: { processor: machine(), loader },
    open: () => openFile(OWN_PROGRAM),
  };
}

async function openFile(path: string): Promise<{ size: number; content: Readable }> {
  return { size: (await stat(path)).size, content: createReadStream(path, { highWaterMark: 1 << 18 }) };
}

async function download(url: string): Promise<Readable> {
  const options = { proxyVariables: process.env, idleTimeoutMs: IDLE_TIMEOUT_MS };
  const response = await httpGet(url, options).catch((error) => {
    throw new BilletError('unavailable', messageOf(error));
  });
  if (response.statusCode === 200) return response;
  response.destroy();
  throw new BilletError('failed', `the server answered ${response.statusCode}`);
}

async function fetchIntoCache(source: string, sha256: string, path: string): Promise<void> {
  const partial = `${path}.${randomUUID()}`;
  const hash = createHash('sha256');
  await mkdir(dirname(path), { recursive: true });
  try {
    const content = /^https?:/.test(source) ? await download(source) : createReadStream(expandTilde(source));
    await pipeline(
      content.on('data', (bytes: Buffer) => hash.update(bytes)),
      createWriteStream(partial, { flush: true }),
    );
    const found = hash.digest('hex');
    if (found !== sha256) throw new BilletError('invalid', `its sha256 is ${found}, and the location says ${sha256}`);
    await rename(partial, path);
  } finally {
    await rm(partial, { force: true });
  }
}
