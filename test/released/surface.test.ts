// What the built command offers. These tests share one reading of every command's help.
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { beforeAll, expect, test } from 'vitest';
import { billet, ROOT } from '../support/billet.ts';
import { newHome } from '../support/home.ts';
import { helpPages, surfaceOf } from './surface.mjs';

const HERE = join(ROOT, 'test/released');
const RELEASES = readdirSync(HERE).filter((name) => /^\d/.test(name));

let pages: [command: string, help: string][];

beforeAll(async () => {
  pages = await helpPages(async (...args) => {
    const { code, stdout, stderr } = await billet(args);
    expect(code, stderr).toBe(0);
    return stdout;
  });
});

test.for(RELEASES)('every command, flag, key, route, field, type and value of %s is still there', async (release) => {
  const home = newHome();
  const offered = new Set(await surfaceOf(async (...args) => (await home.ok(...args)).stdout, home.path, pages));
  const lines = readFileSync(join(HERE, release, 'surface.txt'), 'utf8')
    .trimEnd()
    .split('\n');
  expect(lines.filter((line) => !offered.has(line))).toEqual([]);
});

test('every command has an example in its help, and a place in the manual', () => {
  const manual = readFileSync(join(ROOT, 'docs/commands.md'), 'utf8');
  const commands = pages.filter(([command]) => command.split(' ').length === 2);
  expect(commands.map(([command]) => command)).toContain('billet deploy');
  for (const [command, help] of commands) {
    expect(help, command).toMatch(/Examples?:\n +billet /);
    expect(manual).toMatch(new RegExp(`\`${command.split(' ')[1]}[ \`]`));
  }
});
