// Keeps what this version offers and stores, for released.test.ts: node test/released/record.mjs
import { execFileSync } from 'node:child_process';
import { lstatSync, mkdirSync, mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { hostname, tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { gunzipSync } from 'node:zlib';
import Database from 'libsql';
import { helpPages, surfaceOf } from './surface.mjs';

const here = (path) => fileURLToPath(new URL(path, import.meta.url));
const directory = mkdtempSync(join(tmpdir(), 'billet-release-'));
const home = join(directory, 'home');
const billet = (...args) =>
  execFileSync(process.execPath, [here('../../dist/billet.cjs'), ...args], {
    cwd: directory,
    env: { PATH: process.env.PATH, BILLET_HOME: home },
    encoding: 'utf8',
  });

const BLUEPRINT = `name: shop
inputs:
  password: { secret: true }
applications:
  web:
    env: { PASSWORD: "{{ inputs.password }}" }
    resources: [{ file: page, source: page, notify: service }]
    hooks: { install: echo installed >> trace }
    service: { start: 'echo "$PASSWORD $(cat page)" > served; exec sleep 100000' }
`;

const database = () => new Database(join(home, 'controller/billet.db'));

function asSql(db) {
  const literal = (value) =>
    typeof value === 'string'
      ? `'${value.replaceAll("'", "''")}'`
      : typeof value === 'object' && value
        ? `x'${Buffer.from(value).toString('hex')}'`
        : String(value);
  const rowsOf = (table) => db.prepare(`select * from ${table}`).raw().all();
  const parts = db.prepare('select type, name, sql from sqlite_master where sql is not null').all();
  const statements = parts.flatMap(({ type, name, sql }) => [
    sql,
    ...(type === 'table' ? rowsOf(name).map((row) => `insert into ${name} values (${row.map(literal)})`) : []),
  ]);
  return statements.map((statement) => `${statement};\n`).join('');
}

/** With nothing of this host. Another boot's id also means that no process on record is taken for a live one. */
function neutral(text) {
  const facts = JSON.stringify(JSON.parse(database().prepare('select record from machines').get().record).agent.facts);
  return text
    .replaceAll(facts, '{}')
    .replaceAll(JSON.stringify(facts).slice(1, -1), '{}')
    .replaceAll(`@${hostname()}`, '@host')
    .replaceAll(directory, '@FOLDER@')
    .replaceAll(readFileSync('/proc/sys/kernel/random/boot_id', 'utf8').trim(), 'earlier');
}

const kept = here(billet('--version').trim());
mkdirSync(kept);
try {
  const surface = await surfaceOf(billet, home, await helpPages(billet));
  writeFileSync(join(kept, 'surface.txt'), `${surface.join('\n')}\n`);
  writeFileSync(join(directory, 'shop.yaml'), BLUEPRINT);
  for (const page of ['first', 'second']) {
    writeFileSync(join(directory, 'page'), page);
    billet('deploy', 'shop.yaml', '--input', 'password=opensesame');
  }
  billet('token', 'create', 'ci', '--role', 'operator');
  billet('controller', 'backup', 'backup');
  const names = readdirSync(directory, { recursive: true }).filter(
    (name) =>
      /^home\/(machines\/.*(?<!\.cjs)|controller\/secrets\.key)$/.test(name) &&
      lstatSync(join(directory, name)).isFile(),
  );
  const files = Object.fromEntries(
    names.sort().map((name) => [name, neutral(readFileSync(join(directory, name), 'utf8'))]),
  );
  writeFileSync(join(kept, 'files.json'), `${JSON.stringify(files, null, 2)}\n`);
  writeFileSync(join(kept, 'database.sql'), neutral(asSql(database())));
  writeFileSync(join(kept, 'backup.ndjson'), neutral(gunzipSync(readFileSync(join(directory, 'backup'))).toString()));
} finally {
  billet('destroy', 'shop', '--yes');
  billet('controller', 'stop');
  rmSync(directory, { recursive: true });
}
