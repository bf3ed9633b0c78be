// A recorded Puppet case is a directory. `@ROOT@` in its files stands for a fresh, empty directory.
//   site.pp        applied twice, unless steps.json exists
//   steps.json     [{ "setup": "shell, run in the root first", "flags": [...], "manifest": "x.pp" }], keys optional
//   modules/       passed as --modulepath
//   hiera.yaml     passed as --hiera_config
//   expected.json  exit code and snapshot of the root after each step, written by run-puppet.mjs --record
import { execFileSync } from 'node:child_process';
import fs from 'node:fs';
import os from 'node:os';
import path from 'node:path';

const readJson = (file) => JSON.parse(fs.readFileSync(file, 'utf8'));

export const expectedOf = (source) => readJson(path.join(source, 'expected.json'));

function copyCase(from, to, root) {
  fs.mkdirSync(to);
  for (const entry of fs.readdirSync(from, { withFileTypes: true })) {
    const [source, target] = [path.join(from, entry.name), path.join(to, entry.name)];
    if (entry.isDirectory()) copyCase(source, target, root);
    else fs.writeFileSync(target, fs.readFileSync(source, 'utf8').replaceAll('@ROOT@', root));
  }
}

function snapshot(root, dir = '', files = {}) {
  const normalise = (text) => text.replaceAll(root, '@ROOT@');
  for (const name of fs.readdirSync(path.join(root, dir)).sort()) {
    const key = path.join(dir, name);
    const file = path.join(root, key);
    const stat = fs.lstatSync(file);
    const mode = (stat.mode & 0o7777).toString(8).padStart(4, '0');
    if (stat.isSymbolicLink()) files[key] = { type: 'link', target: normalise(fs.readlinkSync(file)) };
    else if (stat.isFile()) files[key] = { type: 'file', mode, content: normalise(fs.readFileSync(file, 'utf8')) };
    else files[key] = { type: stat.isDirectory() ? 'directory' : 'other', mode };
    if (stat.isDirectory()) snapshot(root, key, files);
  }
  return files;
}

/**
 * Takes the steps of the case in `source`, and gives what expected.json would hold. `apply` gets Puppet's arguments and
 * a private directory outside the root that lasts for the case, and gives the exit code.
 */
export async function runCase(source, apply) {
  const temp = fs.realpathSync(fs.mkdtempSync(path.join(os.tmpdir(), 'case-')));
  const [root, state, copy] = ['root', 'state', 'case'].map((name) => path.join(temp, name));
  const has = (name) => fs.existsSync(path.join(copy, name));
  const option = (flag, name) => (has(name) ? [flag, path.join(copy, name)] : []);
  try {
    fs.mkdirSync(root);
    fs.mkdirSync(state);
    copyCase(source, copy, root);
    const steps = has('steps.json') ? readJson(path.join(copy, 'steps.json')) : [{}, {}];
    const caseFlags = [...option('--modulepath', 'modules'), ...option('--hiera_config', 'hiera.yaml')];
    const results = [];
    for (const { setup, flags = [], manifest = 'site.pp' } of steps) {
      if (setup) execFileSync('/bin/sh', ['-ec', setup], { cwd: root, stdio: 'pipe' });
      const exit = await apply(['--detailed-exitcodes', ...caseFlags, ...flags, path.join(copy, manifest)], state);
      results.push({ exit, files: snapshot(root) });
    }
    return results;
  } finally {
    fs.rmSync(temp, { recursive: true, force: true });
  }
}
