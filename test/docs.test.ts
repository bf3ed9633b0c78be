import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect, test } from 'vitest';
import { errors } from './formats/support.ts';
import { billet, ROOT, scratch } from './support/billet.ts';
import { promisesIn } from './support/promises.mjs';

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
  [...read(join(ROOT, page)).matchAll(/```yaml\n(.*?)```/gs)].map(([, block], index) => ({
    page,
    block,
    number: index + 1,
  })),
);
/** The pages whose examples name templates or manifests that are not shown. */
const NAME_OTHER_FILES = ['docs/puppet.md', 'docs/resources.md'];

test.for(BLOCKS)('example $number of $page is a valid blueprint', async ({ page, block }) => {
  // As `billet validate` reads it, with the inputs that the example's comments say to give.
  const input = Array.from(block.matchAll(/--input (\w+)=/g), ([, name]) => `${name}=value`);
  const faults = await errors(asBlueprint(block), { input, required: 'none' });
  const isExcused = (fault) => NAME_OTHER_FILES.includes(page) && /: cannot read \S+: no such file/.test(fault);
  expect(faults.filter((fault) => !isExcused(fault))).toEqual([]);
});

test('the built command validates an example that uses a built-in recipe', async () => {
  const { block } = BLOCKS.find(({ page }) => page === 'docs/recipes.md');
  const inputs = Array.from(block.matchAll(/--input (\w+)=/g), ([, name]) => `--input=${name}=value`);
  expect(await billet(['validate', 'app.yaml', ...inputs], { cwd: scratch({ 'app.yaml': block }) })).toMatchObject({
    code: 0,
    stdout: expect.stringContaining('app.yaml is valid: '),
  });
});

test('the manual lists five promises, which `npm test` holds the run to', () => {
  expect(promisesIn()).toHaveLength(5);
});
