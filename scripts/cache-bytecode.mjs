// Saves the bytecode of the named bundles, for src/cli/loader.ts. V8 compiles a function when it is first called, so
// the command whose start matters most, `billet apply`, is first run on a small manifest in a temporary folder.
import { mkdtempSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import v8 from 'node:v8';

// V8 refuses bytecode that was saved under other flags than those it starts with.
v8.setFlagsFromString = () => {};

const { compile, load } = createRequire(import.meta.url)('../dist/billet.cjs');
const names = process.argv.slice(2);
const folder = mkdtempSync(join(tmpdir(), 'billet-build-'));

process.on('exit', () => {
  rmSync(folder, { recursive: true });
  for (const name of names) {
    const { script, stamp } = compile(name);
    const temporary = `dist/${name}.cache.${process.pid}`;
    writeFileSync(temporary, Buffer.concat([stamp, script.createCachedData()]), { mode: 0o644, flush: true });
    renameSync(temporary, `dist/${name}.cache`);
  }
});

const manifest = `
  class site(String $folder) {
    file { $folder: ensure => directory, mode => '0700' }
    file { "\${folder}/same": ensure => file, content => 'same', mode => '0644' }
    ['a', 'b'].each |$name| { file { "\${folder}/\${name}": content => $name, notify => Exec['true'] } }
    if $facts['kernel'] == 'Linux' { file { "\${folder}/link": ensure => link, target => "\${folder}/a" } }
    exec { 'true': provider => shell, onlyif => 'true', refreshonly => true }
  }
  class { 'site': folder => '${folder.replace(/['\\]/g, '\\$&')}' }`;
writeFileSync(join(folder, 'site.pp'), manifest);
writeFileSync(join(folder, 'same'), 'same');
process.env.BILLET_HOME = join(folder, 'home');
process.argv.splice(2, Infinity, 'apply', join(folder, 'site.pp'));
load('./billet-main.cjs');
