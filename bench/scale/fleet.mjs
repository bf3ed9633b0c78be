// The built command and the real controller, with only its providers replaced, and agents that run nothing.
import assert from 'node:assert/strict';
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { cpSync, mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { request } from 'node:http';
import { createRequire } from 'node:module';
import { createServer } from 'node:net';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { fileURLToPath } from 'node:url';
import { build } from 'esbuild';
import { bundleController } from '../../scripts/bundle.mjs';

const inTree = (path) => fileURLToPath(new URL(`../../${path}`, import.meta.url));
/** Under node_modules, where the controller finds SQLite's addon. */
const COPY = inTree('node_modules/.cache/scale');
/** How long an agent takes to start a unit, so that it reports it starting and then ready. */
const EFFORT = 10;

export async function buildCopy() {
  rmSync(COPY, { recursive: true, force: true });
  cpSync(inTree('dist'), COPY, { recursive: true });
  const substitute = {
    name: 'substitute',
    setup(bundler) {
      bundler.onResolve({ filter: /\/providers\/providers\.ts$/ }, () => ({
        path: inTree('bench/scale/providers.ts'),
      }));
    },
  };
  for (const [name, code] of await bundleController([substitute])) writeFileSync(join(COPY, name), code);
  await build({
    bundle: true,
    platform: 'node',
    entryPoints: [inTree('test/simulation/agent.ts')],
    outfile: join(COPY, 'simulated-agent.cjs'),
  });
}

export async function withFleet(use) {
  const { Agent } = createRequire(import.meta.url)(join(COPY, 'simulated-agent.cjs'));
  const home = mkdtempSync(join(tmpdir(), 'billet-scale-'));
  const habitat = {
    build: JSON.parse(readFileSync(join(COPY, 'build.json'), 'utf8')).id,
    after: (ms, then) => setTimeout(then, ms),
    effort: () => EFFORT,
  };
  const agents = new Map();
  const server = createServer((socket) =>
    socket.once('data', (id) => {
      if (!agents.has(String(id))) agents.set(String(id), new Agent(habitat));
      agents.get(String(id)).serve(socket, socket);
    }),
  ).listen({ path: join(home, 'agents'), backlog: 4096 });

  /** Runs a whole command, and gives what it printed and its wall time in milliseconds. */
  const billet = async (...args) => {
    const start = performance.now();
    const env = { PATH: process.env.PATH, BILLET_HOME: home };
    const child = spawn(process.execPath, [join(COPY, 'billet.cjs'), ...args], { env, cwd: home });
    const [stdout, stderr, [code]] = await Promise.all([text(child.stdout), text(child.stderr), once(child, 'close')]);
    assert.equal(code, 0, `billet ${args.join(' ')}: ${stderr.slice(-2000)}`);
    return { stdout, ms: performance.now() - start };
  };
  const api = async (path, body) => {
    const options = { socketPath: join(home, 'controller/socket'), path: `/v1${path}`, method: body ? 'POST' : 'GET' };
    const sent = request({ ...options, headers: { 'content-type': 'application/json' } });
    const [response] = await once(sent.end(body && JSON.stringify(body)), 'response');
    const answer = await text(response);
    assert(response.statusCode < 300, answer);
    return answer;
  };

  try {
    await billet('controller', 'start');
    const { pid } = JSON.parse(await api('/controller'));
    const nanoseconds = (task) => Number.parseInt(readFileSync(`/proc/${pid}/task/${task}/schedstat`, 'utf8'), 10);
    return await use({
      agents,
      billet,
      api,
      write: (name, content) => writeFileSync(join(home, name), content),
      /** The controller's, on all its threads, in milliseconds. */
      cpu: () => readdirSync(`/proc/${pid}/task`).reduce((sum, task) => sum + nanoseconds(task), 0) / 1e6,
      /** In kB: `VmRSS` now, or `VmHWM` at the most. */
      memory: (field) => Number(new RegExp(`${field}:\\s*(\\d+)`).exec(readFileSync(`/proc/${pid}/status`, 'utf8'))[1]),
    });
  } finally {
    await billet('controller', 'stop');
    server.close();
    rmSync(home, { recursive: true, force: true });
  }
}
