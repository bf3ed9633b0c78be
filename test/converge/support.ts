import { existsSync, mkdirSync, readdirSync, readFileSync, readlinkSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { onTestFinished } from 'vitest';
import { converge } from '../../src/converge/converge.ts';
import { applyInProcess } from '../support/apply.ts';
import { billet, launch, scratch } from '../support/billet.ts';

function reader(root) {
  const path = (name) => join(root, name);
  const read = (name) => (existsSync(path(name)) ? readFileSync(path(name), 'utf8') : undefined);
  return { root, path, read, lines: (name) => read(name)?.split('\n').slice(0, -1) ?? [] };
}

/** A directory to apply manifests to, through the built command. In a manifest, `@` stands for that directory. */
export function site(files = {}) {
  const root = scratch(files);
  const own = scratch();
  const home = join(own, 'home');
  const manifest = join(own, 'site.pp');
  const by =
    (run) =>
    (code, flags = [], { env, ...options } = {}) => {
      writeFileSync(manifest, code.replaceAll('@/', `${root}/`));
      const args = ['apply', '--detailed-exitcodes', ...flags, manifest];
      return run(args, { ...options, env: { BILLET_HOME: home, ...env } });
    };
  const [start, apply] = [by(launch), by(billet)];
  const report = async (code, flags = []) => JSON.parse((await apply(code, ['--json', ...flags])).stdout);
  /** Applies the last manifest again in this process, with the state that the command has kept for it. */
  const applyAgain = () => {
    const states = join(home, 'apply');
    const kept = existsSync(states) ? readdirSync(states).find((name) => !name.startsWith('lock.')) : undefined;
    return applyInProcess([manifest], join(states, kept ?? 'new'));
  };
  return { ...reader(root), home, manifest, start, apply, applyAgain, report };
}

/** A unit's directory, converged as an agent does it. A resource is `[type, title, parameters, other fields]`. */
export function unit(rules = {}) {
  const base = scratch();
  const dir = join(base, 'unit');
  const stateDir = join(base, 'state');
  mkdirSync(dir);
  const run = (resources, options = {}) =>
    converge(
      { resources: resources.map(([type, title, parameters = {}, rest]) => ({ type, title, parameters, ...rest })) },
      { stateDir, unit: { dir, env: {}, ...rules }, ...options },
    );
  return {
    ...reader(dir),
    stateDir,
    run,
    one: async (...resource) => (await run([resource])).results.find(({ isDropped }) => !isDropped),
  };
}

/** Serves on loopback until the test ends, and gives the base URL. */
export async function serve(handler) {
  const server = createServer(handler);
  await new Promise((resolve) => server.listen(0, '127.0.0.1', resolve));
  onTestFinished(() => {
    server.closeAllConnections();
    server.close();
  });
  return `http://127.0.0.1:${server.address().port}`;
}

/** Every file below a directory with its text, every link as `-> TARGET`, and every empty directory as `/`. */
export function treeOf(directory: string, prefix = ''): Record<string, string> {
  const tree: Record<string, string> = {};
  for (const entry of readdirSync(directory, { withFileTypes: true })) {
    const path = join(directory, entry.name);
    const name = prefix + entry.name;
    if (entry.isSymbolicLink()) tree[name] = `-> ${readlinkSync(path)}`;
    else if (entry.isFile()) tree[name] = readFileSync(path, 'utf8');
    else if (readdirSync(path).length === 0) tree[name] = '/';
    else Object.assign(tree, treeOf(path, `${name}/`));
  }
  return tree;
}
