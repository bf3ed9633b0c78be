import { existsSync, readdirSync, readFileSync, readlinkSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, expect, onTestFinished, vi } from 'vitest';
import { billet, launch, scratch, temporaryDirectory, writeFiles } from './billet.ts';
import { askController } from './socket.ts';

/** Gives '' for what has gone meanwhile, as anything under /proc may. */
export function attempt(read) {
  try {
    return read();
  } catch {
    return '';
  }
}

/** A zombie counts as dead. */
export function isRunning(pid) {
  return /\) [^ZX] /.test(attempt(() => readFileSync(`/proc/${pid}/stat`, 'utf8')));
}

export async function kill(pid) {
  process.kill(pid, 'SIGKILL');
  await expect.poll(() => isRunning(pid)).toBe(false);
}

/** The processes that name something under `directory` in their arguments or environment, or that work there. */
export function processesUnder(directory) {
  return readdirSync('/proc')
    .filter((name) => /^\d+$/.test(name))
    .flatMap((pid) => {
      const read = (file) => attempt(() => readFileSync(`/proc/${pid}/${file}`, 'utf8'));
      const command = read('cmdline');
      // Most processes on a quiet machine are the kernel's, which have no command.
      if (!command) return [];
      const environment = read('environ');
      const traces = [command, environment, attempt(() => readlinkSync(`/proc/${pid}/cwd`))];
      return traces.some((trace) => trace.includes(directory))
        ? [{ pid: Number(pid), command: command.replaceAll('\0', ' ') }]
        : [];
    });
}

async function killAllUnder(path) {
  // Again at each look, since a controller starts a new agent for one that dies before it.
  const killAll = () => {
    const found = processesUnder(path);
    for (const { pid } of found) attempt(() => process.kill(pid, 'SIGKILL'));
    expect(found).toEqual([]);
  };
  await vi.waitFor(killAll, { interval: 20, timeout: 60_000 });
}

/**
 * A directory with these files, and a BILLET_HOME of its own. When the test ends, everything in it is destroyed.
 * `options` go to each command; `path` names the home inside the directory.
 */
export function newHome(files = {}, { path: name = 'home', ...options } = {}) {
  const directory = scratch(files);
  const path = join(directory, name);
  const { home, destroyAll } = openHome(directory, path, options);
  onTestFinished(async () => {
    if (attempt(() => readdirSync(join(path, 'machines'))).length > 0) await destroyAll();
    await killAllUnder(path);
  });
  return home;
}

/**
 * Gives a function like `newHome`, whose homes have one BILLET_HOME, and so one controller, for the tests of this file.
 * Each test has its own directory, and starts with no deployment. Other things outlast a test: tokens, the TCP listener,
 * the controller's log, and what `billet operations` lists.
 *
 * `prepare` is given the directory that will hold the BILLET_HOME, and returns the options for each command.
 */
export function shareController(prepare = (_parent) => ({})) {
  let shared;
  async function discard() {
    if (!shared) return;
    const { parent, path } = shared;
    shared = undefined;
    await killAllUnder(path);
    rmSync(parent, { recursive: true, force: true });
  }
  afterAll(discard);

  return (files = {}) => {
    if (!shared) {
      const parent = temporaryDirectory();
      shared = { parent, path: join(parent, 'home'), options: prepare(parent) };
    }
    const { home, destroyAll } = openHome(scratch(files), shared.path, shared.options, Date.now());
    onTestFinished(async ({ task }) => {
      let isClean = false;
      try {
        await destroyAll();
        isClean = task.result.state !== 'fail' && (await home.list()).length === 0;
        for (const { pid } of home.processes()) attempt(() => process.kill(pid, 'SIGKILL'));
      } finally {
        // What a test could not clear away must not reach the next.
        if (!isClean) await discard();
      }
    });
    return home;
  };
}

/**
 * `run`, `ok` and `json` run the built command, and `launch` starts it in a new process. `status`, `units`, `unit`, `list`,
 * `operations` and `controllerPid` give what the command would, but ask the controller's socket, so they are cheap enough
 * to poll. `operations` leaves out those that started before `since`.
 */
function openHome(directory, path, options, since = 0) {
  const ended = new AbortController();
  onTestFinished(() => ended.abort());
  const commandOptions = { cwd: directory, ...options, env: { BILLET_HOME: path, ...options.env } };
  // A command forwards the cloud credentials that it finds with each request, so a home that has any uses the command.
  const hasCredentials = () =>
    existsSync(join(directory, 'clouds.yaml')) || Object.keys(options.env ?? {}).some((key) => /^(AWS|OS)_/.test(key));
  const ask = async (method, route, body?) => (hasCredentials() ? undefined : askController(path, method, route, body));
  const get = async (route) => JSON.parse((await ask('GET', route)) ?? 'null');
  /** Where the socket gives no answer, `command` is run, which starts a controller or says what is wrong. */
  const look = async (route, ...command) => (await get(route)) ?? home.json(...command);

  const home = {
    directory,
    path,
    write: (more) => writeFiles(directory, more),
    launch: (...args) => launch(args, commandOptions),
    /** Gives `{ code, stdout, stderr }`. */
    run: (...args) => billet(args, { ...commandOptions, signal: ended.signal }),
    /** As `run`, but the command must succeed. */
    async ok(...args) {
      const result = await home.run(...args);
      expect(result.code, `billet ${args.join(' ')}\n${result.stderr}`).toBe(0);
      return result;
    },
    json: async (...args) => JSON.parse((await home.ok(...args, '--json')).stdout),
    list: () => look('/deployments', 'list'),
    /** The status of the named deployment, or of the only one. */
    async status(deployment?) {
      if (deployment) return look(`/deployments/${deployment}`, 'status', deployment);
      const all = await get('/deployments');
      return all?.length === 1 ? home.status(all[0].name) : home.json('status');
    },
    /** The latest operations, or the one with this id. */
    async operations(id?) {
      if (id) return look(`/operations/${id}`, 'operations', id);
      return (await look('/operations', 'operations')).filter(({ startedAt }) => startedAt >= since);
    },
    /** Every unit's status, by its name. */
    async units(deployment?) {
      const { applications } = await home.status(deployment);
      return Object.assign({}, ...Object.values(applications).map(({ units }) => units));
    },
    unit: async (name) => (await home.units())[name],
    controllerPid: async () => (await look('/controller', 'controller', 'status')).pid,
    /** Everything that runs for this home, but its controller. */
    processes: () => processesUnder(path).filter(({ command }) => !command.includes('controller.cjs')),
  };

  async function destroy(deployment) {
    const started = await ask('POST', `/deployments/${deployment}/destroy`, { approve: true, deleteData: true });
    // The stream of an operation's events ends when the operation does.
    if (started) await ask('GET', `/operations/${JSON.parse(started).operation}/events`);
    else await billet(['destroy', deployment, '--yes', '--delete-data', '--timeout', '60s'], commandOptions);
  }

  async function destroyAll() {
    const deployments =
      (await get('/deployments')) ?? JSON.parse((await billet(['list', '--json'], commandOptions)).stdout || '[]');
    for (const { name } of deployments) await destroy(name);
  }

  return { home, destroyAll };
}

/** The body of a GET on one of a unit's ports, or nothing if it does not answer. */
export async function httpText({ address, ports }, path = '/', port = Object.values(ports)[0]) {
  try {
    return await (await fetch(`http://${address}:${port}${path}`, { headers: { connection: 'close' } })).text();
  } catch {
    return undefined;
  }
}
