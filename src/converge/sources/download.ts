import { createWriteStream, existsSync, mkdirSync, renameSync, rmSync } from 'node:fs';
import type { IncomingMessage } from 'node:http';
import { join } from 'node:path';
import { BilletError, messageOf } from '../../model/errors.ts';
import { StateFile, syncPath } from '../../system/files/files.ts';
import { httpGet } from '../../system/http.ts';
import { contentOf, digestOf } from '../disk/content.ts';
import type { RunContext } from '../resource/run-context.ts';
import { formatSource } from './url.ts';

const IDLE_TIMEOUT_MS = 60_000;

function get(url: string, headers: Record<string, string>, context: RunContext): Promise<IncomingMessage> {
  return httpGet(url, {
    headers: { 'user-agent': 'billet', ...headers },
    // An agent's own environment is scrubbed, so a unit names its proxy in the blueprint's `env`.
    proxyVariables: context.unit?.env ?? process.env,
    idleTimeoutMs: IDLE_TIMEOUT_MS,
    signal: context.signal,
  });
}

/**
 * Downloads a URL into the state directory, and returns the copy's path, or `undefined` on a 404. A copy from an
 * earlier run is downloaded again only if the server says that the file has changed.
 */
export async function download(url: string, context: RunContext): Promise<string | undefined> {
  const directory = join(context.stateDir, 'downloads');
  const path = join(directory, await digestOf(contentOf(url), 'sha256', context));
  const record = new StateFile<Record<string, string>>(`${path}.json`, 1);
  const partial = `${path}.part`;
  try {
    const response = await get(url, (existsSync(path) && record.readOrSetAside(() => {})) || {}, context);
    const { statusCode, statusMessage, headers } = response;
    if (statusCode !== 200) {
      response.destroy();
      if (statusCode === 304 && existsSync(path)) return path;
      if (statusCode === 404) return undefined;
      throw new Error(`the server answered ${statusCode} ${statusMessage}`);
    }
    mkdirSync(directory, { recursive: true, mode: 0o700 });
    const { pipeline } = await import('node:stream/promises');
    await pipeline(response, createWriteStream(partial, { mode: 0o600, flush: true }));
    renameSync(partial, path);
    syncPath(directory);
    const modified = headers['last-modified'];
    if (headers.etag) record.write({ 'if-none-match': headers.etag });
    else record.write(modified ? { 'if-modified-since': modified } : {});
    return path;
  } catch (error) {
    rmSync(partial, { force: true });
    const why = messageOf(error) === 'aborted' ? 'the connection was cut short' : messageOf(error);
    throw new BilletError('unavailable', `cannot fetch ${formatSource(url)}: ${why}`);
  }
}

export function discardDownload(path: string): void {
  for (const file of [path, `${path}.json`]) rmSync(file, { force: true });
}
