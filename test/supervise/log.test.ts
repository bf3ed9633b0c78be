import { readdirSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { UnitLog } from '../../src/supervise/log/log.ts';
import { scratch } from '../support/billet.ts';
import { seeded } from '../support/seed.ts';
import { supervised } from './support.ts';

const MEGABYTE = 1 << 20;

function readAll(log, cursor) {
  let text = '';
  for (let part = log.read({ cursor }); part.text; part = log.read({ cursor: part.cursor })) {
    expect(Buffer.byteLength(part.text)).toBeLessThanOrEqual(256 * 1024);
    text += part.text;
  }
  return text;
}

test('a cursor gives every character once, across files and across agents', () => {
  const directory = scratch();
  const log = new UnitLog(directory);
  const { cursor } = log.read({});
  const lines = Array.from({ length: 500 }, (_, index) => `${index} ${'é€😀'.repeat(1000)}\n`);
  for (const line of lines) log.write(line);
  expect(readdirSync(directory).length).toBeGreaterThan(1);
  expect(readAll(new UnitLog(directory), cursor) === lines.join('')).toBe(true);
});

test('the last lines are found wherever the files were cut', () => {
  const directory = scratch();
  const log = new UnitLog(directory);
  log.write(`${'x'.repeat(2 * MEGABYTE - 40)}\n`);
  const written = [];
  const property = fc.property(fc.stringMatching(/^[a-z]{1,9}$/), fc.nat(), (line, pick) => {
    log.write(`${line}\n`);
    written.push(line);
    const count = 1 + (pick % written.length);
    expect(log.tail(count)).toEqual(written.slice(-count));
  });
  fc.assert(property, seeded(40));
  expect(readdirSync(directory)).toEqual(['0.log', '1.log']);
});

test('a cursor into a deleted file carries on at the oldest that is left', () => {
  const log = new UnitLog(scratch());
  const { cursor } = log.read({});
  for (const letter of 'abcdefg') log.write(letter.repeat(2 * MEGABYTE));
  expect(log.read({ cursor }).text[0]).toBe('c');
});

test('a flood of output keeps to the limit, and loses none of its end', async () => {
  const { start, directory, log } = supervised();
  await start({ start: 'yes flood | head -c 30000000; echo the end; exec sleep 600' }, { ports: [] });
  await expect.poll(() => log.tail(1)).toEqual(['the end']);
  const sizes = readdirSync(join(directory, 'log')).map((name) => statSync(join(directory, 'log', name)).size);
  expect(sizes.reduce((sum, size) => sum + size)).toBeLessThan(11 * MEGABYTE);
});

test('writing to /dev/stderr adds to the log and erases nothing', async () => {
  const { start, log } = supervised();
  await start({ start: 'echo one; echo two >/dev/stderr; exec sleep 600' }, { ports: [] });
  expect(log.tail(5)).toEqual(['one', 'two']);
});

test('a secret is kept out of the files though it comes in pieces, and out of what was written before', async () => {
  const directory = scratch();
  const log = new UnitLog(directory);
  const stored = () => readFileSync(join(directory, '0.log'), 'utf8');
  log.write('early hunter2\n');
  log.hide(['hunter2']);
  for (const piece of ['late hun', 'ter2\n', 'a hunt']) log.write(piece);
  await expect.poll(stored).toBe('early hunter2\nlate ***\na hunt');
  expect(log.tail(3)).toEqual(['early ***', 'late ***', 'a hunt']);
});

test.each([
  ['from its mark', '{"format":1,"state":[3,8]}', 'hunter2\né '],
  ['whole, if its mark is torn', '', '***\né '],
])("the fallback reader's part is masked %s, though a secret spans two files", (_name, mark, first) => {
  const directory = scratch({ '3.log': 'hunter2\né hun', '4.log': 'ter2 hunt' });
  writeFileSync(join(directory, 'unmasked.json'), mark);
  new UnitLog(directory).hide(['hunter2']);
  expect(readdirSync(directory).map((name) => readFileSync(join(directory, name), 'utf8'))).toEqual([
    first,
    '*** hunt',
  ]);
});
