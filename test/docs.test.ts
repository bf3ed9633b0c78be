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

/** A block may show only a location, or only the inside of an application. */
function asBlueprint(block) {
  const indented = (depth) => block.replace(/^(?=.)/gm, ' '.repeat(depth));
  if (/^(applications|services):|charm:/m.test(block)) return block;
  if (block.startsWith('location:')) return `${block}applications: { web: {} }`;
  return `applications:\n  web:\n${indented(4)}`;
}

const BLOCKS = PAGES.flatMap((page) =>
  [...read(join(ROOT, page)).matchAll(/```yaml\n(.*?)```/gs)].map(([, block]) => ({ page, block })),
);

test.for(BLOCKS)('an example in $page lacks nothing but the files that it names', async ({ block }) => {
  const cwd = scratch({ 'app.yaml': asBlueprint(block) });
  const { stderr, code } = await billet(['validate', 'app.yaml'], { cwd });
  const faults = stderr.split('\n').filter((line) => line && !/: cannot read \S+: no such file/.test(line));
  expect(code === 0 ? [] : faults).toEqual([]);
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
