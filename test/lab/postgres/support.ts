import { copyFileSync, mkdirSync, readFileSync } from 'node:fs';
import { get } from 'node:http';
import { join } from 'node:path';
import { expect } from 'vitest';
import { newHome } from '../../support/home.ts';

/** Each look starts a command, so these are spaced out. */
export const SLOWLY = { interval: 400 };

export const keyOf = (home) => join(home.path, 'controller/secrets.key');
export const logOf = (home) => readFileSync(join(home.path, 'controller/log'), 'utf8');

/** Starts a controller on the database, with the key of `first` if there is one. */
export async function joined(url, files, first) {
  const home = newHome(files, { env: { BILLET_DATABASE_URL: url } });
  if (first) {
    mkdirSync(join(home.path, 'controller'), { recursive: true, mode: 0o700 });
    copyFileSync(keyOf(first), keyOf(home));
  }
  const { pid, name } = await home.json('controller', 'start');
  return Object.assign(home, { pid, name });
}

export async function threeControllers(url, files) {
  const first = await joined(url, files);
  return [first, ...(await Promise.all([joined(url, files, first), joined(url, files, first)]))];
}

/** The data of each server-sent event that the home's controller sends from now on. */
export async function eventsOf(home) {
  const events = [];
  let rest = '';
  const request = get({ socketPath: join(home.path, 'controller/socket'), path: '/v1/events' }, (response) => {
    response.setEncoding('utf8').on('error', () => {});
    response.on('data', (text) => {
      const lines = (rest + text).split('\n');
      rest = lines.pop();
      for (const line of lines) if (line.startsWith('data: ')) events.push(JSON.parse(line.slice(6)));
    });
  });
  request.on('error', () => {});
  await expect.poll(() => events[0]).toEqual({ kind: 'reset' });
  return events;
}
