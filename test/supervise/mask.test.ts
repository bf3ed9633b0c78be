import { expect, test } from 'vitest';
import { Mask } from '../../src/model/util/mask.ts';
import { run } from '../../src/system/processes/run.ts';

test.each([
  [['aab-secret'], 'aaab-secret, aab', 'a***, aab'],
  [['abcdef', 'defghi'], '<abcdefghi>', '<***>'],
  [['abab'], 'ababababa', '***a'],
  [['ab\ncd\nef\n'], '<ab\ncd\nef>', '<***>'],
  [['ab\ncd\nef'], '<ab\r\ncd\r\nef> <ab cd ef> ab', '<***> <***> ab'],
  [['ab\r\ncd'], '<ab\ncd>', '<***>'],
  [['a long first line\nab\ncd'], 'a long first line\nab\ncd.', '***.'],
  [['first\n  second\n}'], '> second\n> first\n}', '> ***\n> ***\n}'],
  [['abc'], 'abc abcd xabc pin=abc', '*** abcd xabc pin=***'],
  [['', ' \n'], 'some text', 'some text'],
])('with the secrets %j, %j becomes %j wherever a stream cuts it', (secrets, text, masked) => {
  const mask = new Mask(secrets);
  expect(mask.apply(text)).toBe(masked);
  const cuts = [[...text], ...[...text].map((_, at) => [text.slice(0, at), text.slice(at)])];
  for (const pieces of cuts) {
    const stream = mask.stream();
    expect(pieces.map((piece) => stream.push(piece)).join('') + stream.flush()).toBe(masked);
  }
});

test.each([
  ['into lines', 'echo "$KEY"', ['***']],
  ['to its last lines', 'echo "$KEY"; seq 19', ['***', ...Array.from({ length: 19 }, (_, n) => String(n + 1))]],
  ['to its last characters', 'printf "%s%8188s." "$KEY" ""', [`***${' '.repeat(8188)}.`]],
])("a command's output is masked before it is cut %s", async (_how, command, output) => {
  const KEY = 'ab\ncd\nef';
  const result = await run(command, { env: { KEY, PATH: process.env.PATH }, mask: new Mask([KEY]) });
  expect(result.output).toEqual(output);
  expect(result.stdout).toContain(KEY);
});
