import { get, type RequestOptions } from 'node:http';
import { formatDuration } from './waiting.ts';

const BODY_LIMIT = 64 * 1024;

interface GetOptions extends Pick<RequestOptions, 'headers' | 'path'> {
  timeout: number;
  signal: AbortSignal;
  /** Without it the body, which may never end, is not waited for. */
  readBody?: boolean;
}

/** One request on a connection of its own, so that it tells of the server as it is now. Follows no redirect. */
export async function httpGet(url: URL, options: GetOptions): Promise<{ status: number; body: string }> {
  const { timeout, readBody, ...rest } = options;
  const send = url.protocol === 'https:' ? (await import('node:https')).get : get;
  return new Promise((resolve, reject) => {
    const request = send(url, { ...rest, agent: false }, (response) => {
      let body = '';
      const finish = (): void => {
        resolve({ status: response.statusCode ?? 0, body });
        request.destroy();
      };
      response.setEncoding('utf8').on('error', reject).on('end', finish);
      response.on('data', (text: string) => {
        body += text;
        if (body.length > BODY_LIMIT) finish();
      });
      if (!readBody) resolve({ status: response.statusCode ?? 0, body });
    });
    const timer = setTimeout(() => request.destroy(new Error(`no answer in ${formatDuration(timeout)}`)), timeout);
    request.on('error', reject).on('close', () => clearTimeout(timer));
  });
}
