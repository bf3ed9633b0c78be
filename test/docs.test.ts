import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect, test } from 'vitest';
import { billet, ROOT, scratch } from './support/billet.ts';

const read = (path) => readFileSync(path, 'utf8');
const anchorsIn = (path) =>
  [...read(path).matchAll(/^#+ (.*)/gm)].map(([, title]) =>
    title
      .toLowerCase()
      .replace(/[^\w -]/g, '')
      .replaceAll(' ', '-'),
  );
const PAGES = [
  'README.md',
  ...readdirSync(join(ROOT, 'docs'))
    .filter((name) => name.endsWith('.md'))
    .map((name) => `docs/${name}`),
];

test.for(PAGES)('every link in %s leads somewhere', (name) => {
  const page = join(ROOT, name);
  const dead = [...read(page).matchAll(/\]\((?!https?:)([^)#\s]*)#?([^)\s]*)\)/g)].filter(([, file, anchor]) => {
    const target = file ? join(dirname(page), file) : page;
    return !existsSync(target) || (anchor && !anchorsIn(target).includes(anchor));
  });
  expect(dead.map(([link]) => link)).toEqual([]);
});

test("the README's blueprint plans", async () => {
  const [, blueprint] = /```yaml\n(.*?)```/s.exec(read(join(ROOT, 'README.md')));
  const { stdout } = await billet(['plan', 'shop.yaml', '--against', '{}'], {
    cwd: scratch({ 'shop.yaml': blueprint }),
  });
  expect(stdout).toContain('add 3 machines, 2 applications, 3 units and 1 relation');
});

test('every command has an example in its help, and a place in the manual', async () => {
  const names = [...(await billet(['--help'])).stdout.matchAll(/^ {2}([a-z][\w-]*)(?: \[| <| {2})/gm)].map(
    ([, name]) => name,
  );
  expect(names).toContain('deploy');
  for (const name of names) {
    expect((await billet([name, '--help'])).stdout, name).toMatch(/Examples?:\n +billet /);
    expect(read(join(ROOT, 'docs/commands.md'))).toMatch(new RegExp(`\`${name}[ \`]`));
  }
});

test('each of the five promises has a test that bears its name', () => {
  const [, table] = /## Five promises(.*?)\n## /s.exec(read(join(ROOT, 'docs/architecture.md')));
  const promises = [...table.matchAll(/^\| ([^|]+) \|/gm)].slice(2).map(([, promise]) => promise.toLowerCase());
  const names = readdirSync(join(ROOT, 'test'), { recursive: true })
    .filter((name) => name.endsWith('.test.ts'))
    .flatMap((name) => [...read(join(ROOT, 'test', name)).matchAll(/^(?:test|describe)\('(.*)/gm)]);
  expect(promises).toHaveLength(5);
  expect(promises.filter((promise) => !names.some(([, name]) => name.startsWith(promise)))).toEqual([]);
});
