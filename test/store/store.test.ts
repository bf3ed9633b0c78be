import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import Driver from 'libsql';
import { expect, onTestFinished, test } from 'vitest';
import { describe } from '../../src/store/postgres/address.ts';
import { openSqlite } from '../../src/store/sqlite/sqlite.ts';
import { StateStore } from '../../src/store/state/state-store.ts';
import { Store } from '../../src/store/store.ts';
import { scratch } from '../support/billet.ts';
import { machine, storeSuite } from './suite.ts';

async function open(path = join(scratch(), 'billet.db')) {
  const store = await Store.open(openSqlite(Driver, path));
  onTestFinished(() => store.close());
  return { store, path };
}

storeSuite(() => {
  const path = join(scratch(), 'billet.db');
  return () => openSqlite(Driver, path);
});

test('a commit that fails shows nothing of itself', async () => {
  const ledger = new StateStore({ commit: () => Promise.reject(new Error('disk full')) }, 'shop', []);
  await expect(ledger.update((draft) => draft.put('machines', machine('0')))).rejects.toThrow('disk full');
  expect(ledger.all('machines')).toEqual([]);
});

test('a database from a newer billet is refused untouched', async () => {
  const { path } = await open();
  const raw = new Driver(path);
  raw.exec("insert into kysely_migration values ('999', ''); pragma wal_checkpoint(truncate)");
  const before = readFileSync(path);
  await expect(open(path)).rejects.toThrow('a newer billet wrote it (format 999)');
  expect(readFileSync(path).equals(before)).toBe(true);
});

test.for([
  'mysql://billet:hunter2@db/billet',
  'host=db password=hunter2',
  'postgres://billet:12/hunter2@db/billet',
  'postgres://billet:12?hunter2@db/billet',
  'postgres://billet:12#hunter2@db/billet',
  'postgres://billet:hunter2%@db/billet',
  'postgres://billet:hunter2/billet',
  'postgres://billet:hunter2@db:port/billet',
])('the URL %s is refused without being shown', (url) => {
  expect(() => describe(url)).toThrow(/^cannot use BILLET_DATABASE_URL: (?!.*hunter2)/);
});

test.for([
  ['postgres://billet:hun@ter2@db:5433/billet?sslmode=require', 'db:5433/billet'],
  ['postgresql://billet@[::1]/billet?password=hunter2', '[::1]/billet'],
  ['postgres://billet:hunter2@/billet?host=/run/postgresql', '/run/postgresql/billet'],
  ['postgres:///billet\r\n', 'localhost/billet'],
])('the URL %s is shown as %s', ([url, shown]) => {
  expect(describe(url)).toBe(`PostgreSQL at ${shown}`);
});
