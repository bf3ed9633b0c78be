import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { billet, ROOT, scratch } from '../support/billet.ts';

const examples = ['services.md', 'recipes.md'].flatMap((page) => {
  const blocks = readFileSync(join(ROOT, 'docs', page), 'utf8').matchAll(/```yaml\n(.*?)```/gs);
  return Array.from(blocks, ([, text], index) => ({ page, number: index + 1, text }));
});

test.each(examples)('example $number of $page is a valid blueprint', async ({ text }) => {
  const inputs = Array.from(text.matchAll(/--input (\w+)=/g), ([, name]) => `--input=${name}=value`);
  const result = await billet(['validate', 'app.yaml', ...inputs], { cwd: scratch({ 'app.yaml': text }) });
  expect(result).toMatchObject({ code: 0 });
});
