import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { chmodSync, chownSync, cpSync, mkdirSync, mkdtempSync, readdirSync, rmSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { ATTACHED } from '../src/protocol/messages.ts';
import { Peer } from '../src/protocol/peer.ts';
import { endLockHolder } from '../src/system/files/lock.ts';
import { billet, launch, ROOT, scratch } from './support/billet.ts';

test('a command whose chunk an upgrade has removed says what to do', async () => {
  const dist = join(scratch(), 'dist');
  cpSync(join(ROOT, 'dist'), dist, { recursive: true, filter: (path) => !path.endsWith('/dist/controller') });
  const chunk = readdirSync(join(dist, 'cli')).find((name) => name.startsWith('schema-'));
  rmSync(join(dist, 'cli', chunk));

  expect(await launch(['schema'], { program: join(dist, 'billet.cjs') }).done).toEqual({
    code: 1,
    stdout: '',
    stderr: `error: Cannot find module './${chunk}'; if billet has just been upgraded, run the command again, or else reinstall billet\n`,
  });
});

test.each([
  ['neither a template nor a schedule', {}, []],
  ['a template', { env: { UNIT: '{{ unit.name }}' } }, ['liquidjs']],
  ['a schedule', { actions: { backup: { run: 'true', schedule: '0 3 * * *' } } }, ['croner']],
])('a blueprint with %s loads only the libraries that it needs', async (_, web, libraries) => {
  const cwd = scratch({
    'app.yaml': JSON.stringify({ applications: { web: { service: { start: 'true' }, ...web } } }),
    'spy.cjs': `process.on('exit', () => console.error(Object.keys(require.cache).join()));`,
  });
  const { code, stderr } = await billet(['validate', 'app.yaml'], {
    cwd,
    env: { NODE_OPTIONS: '--require ./spy.cjs' },
  });
  expect(code).toBe(0);
  expect(stderr.match(/liquidjs|croner/g) ?? []).toEqual(libraries);
});

// `local` needs no relay, so no deploy in these tests runs one.
test('the agent, as one file with nothing beside it, starts itself and relays to its socket', async () => {
  const directory = scratch();
  const program = join(directory, 'agent-abc.cjs');
  cpSync(join(ROOT, 'dist/agent.cjs'), program);
  const relay = spawn(process.execPath, [program, 'attach', directory], { stdio: ['pipe', 'pipe', 'inherit'] });
  onTestFinished(() => endLockHolder(directory));
  const [answer] = await once(relay.stdout, 'data');
  expect(String(answer).trim()).toBe(ATTACHED);

  const agent = new Peer(relay.stdout, relay.stdin, {});
  expect(await agent.call('hello', { store: 'store', epoch: 1 })).toMatchObject({ build: 'abc' });
  agent.close();
  expect(await once(relay, 'exit')).toEqual([0, null]);
});

/** Node 20 has no compile cache, so this preloaded file stands in for it and prints the directory that it is given. */
const SPY = `require('node:module').enableCompileCache = (directory) => console.error(directory);`;

/** Runs the command with a temporary directory that `prepare` has set up, and says whether it used the cache there. */
async function usesCompileCache(prepare) {
  const TMPDIR = scratch({ 'spy.cjs': SPY });
  const cache = join(TMPDIR, `billet-compile-cache-${process.geteuid()}`);
  prepare(cache);
  const { code, stderr } = await billet(['--version'], {
    env: { TMPDIR, NODE_OPTIONS: `--require "${TMPDIR}/spy.cjs"` },
  });
  expect(code).toBe(0);
  expect(['', `${cache}\n`]).toContain(stderr);
  return stderr !== '';
}

test.each([
  ['is new', true, () => {}],
  ['is private', true, (cache) => mkdirSync(cache, 0o700)],
  ['is open to others', false, (cache) => [mkdirSync(cache), chmodSync(cache, 0o777)]],
  ['is a link to a private directory', false, (cache) => symlinkSync(mkdtempSync(cache), cache)],
])("when the compile cache's directory %s, its use is %s", async (_, used, prepare) => {
  expect(await usesCompileCache(prepare)).toBe(used);
});

test.runIf(process.geteuid() === 0)("root does not use another user's compile cache", async () => {
  const prepare = (cache) => {
    mkdirSync(cache, 0o700);
    chownSync(cache, 65534, 65534);
  };
  expect(await usesCompileCache(prepare)).toBe(false);
});
