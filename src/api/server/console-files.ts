// The console's own files, which hold no data and so need no token.
import { readFile } from 'node:fs/promises';
import { join } from 'node:path';
import type { Hono } from 'hono';
import type { Environment } from './context.ts';

const FILES = {
  '/': ['console.html', 'text/html'],
  '/console.js': ['console.js', 'text/javascript'],
  '/console.css': ['console.css', 'text/css'],
} as const;

export function addPage(app: Hono<Environment>): void {
  for (const [path, [file, type]] of Object.entries(FILES)) {
    app.get(path, async (call) =>
      call.body(await readFile(join(__dirname, file), 'utf8'), 200, { 'content-type': `${type}; charset=utf-8` }),
    );
  }
}
