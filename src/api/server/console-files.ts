// Serves the console's static files, which hold no data and so need no token.
import { readFile } from 'node:fs/promises';
import type { Hono } from 'hono';
import { distPath } from '../../system/dist.ts';
import type { HonoEnv } from './context.ts';

const FILES = {
  '/': ['console.html', 'text/html'],
  '/console.js': ['console.js', 'text/javascript'],
  '/console.css': ['console.css', 'text/css'],
} as const;

export function serveConsoleFiles(app: Hono<HonoEnv>): void {
  for (const [path, [file, type]] of Object.entries(FILES)) {
    app.get(path, async (context) =>
      context.body(await readFile(distPath(file), 'utf8'), 200, { 'content-type': `${type}; charset=utf-8` }),
    );
  }
}
