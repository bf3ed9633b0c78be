import { existsSync, readdirSync, readFileSync, readlinkSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished } from 'vitest';
import { launch, scratch, writeFiles } from './billet.ts';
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
      const [command, environment] = ['cmdline', 'environ'].map((file) =>
        attempt(() => readFileSync(`/proc/${pid}/${file}`, 'utf8')),
      );
      const traces = [command, environment, attempt(() => readlinkSync(`/proc/${pid}/cwd`))];
      return traces.some((trace) => trace.includes(directory))
        ? [{ pid: Number(pid), command: command.replaceAll('\0', ' ') }]
        : [];
    });
}

/**
 * A directory with these files, and a BILLET_HOME of its own. When the test ends, everything in it is destroyed.
 * `options` go to each command; `path` names the home inside the directory.
 *
 * `run`, `ok` and `json` start the built command. `status`, `units`, `unit`, `list`, `operations` and `controllerPid`
 * give what the command would, but ask the controller's socket, so they are cheap enough to poll.
 */
export function newHome(files = {}, { path: name = 'home', ...options } = {}) {
  const directory = scratch(files);
  const path = join(directory, name);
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
    launch: (...args) => launch(args, { cwd: directory, ...options, env: { BILLET_HOME: path, ...options.env } }),
    /** Gives `{ code, stdout, stderr }`. */
    run: (...args) => home.launch(...args).done,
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
    operations: (id?) => (id ? look(`/operations/${id}`, 'operations', id) : look('/operations', 'operations')),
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
    else await home.run('destroy', deployment, '--yes', '--delete-data', '--timeout', '60s');
  }

  onTestFinished(async () => {
    if (attempt(() => readdirSync(join(path, 'machines'))).length > 0) {
      const deployments = (await get('/deployments')) ?? JSON.parse((await home.run('list', '--json')).stdout || '[]');
      for (const { name } of deployments) await destroy(name);
    }
    for (const { pid } of processesUnder(path)) attempt(() => process.kill(pid, 'SIGKILL'));
    await expect.poll(() => processesUnder(path)).toEqual([]);
  });
  return home;
}

/** The body of a GET on one of a unit's ports, or nothing if it does not answer. */
export async function httpText({ address, ports }, path = '/', port = Object.values(ports)[0]) {
  try {
    return await (await fetch(`http://${address}:${port}${path}`, { headers: { connection: 'close' } })).text();
  } catch {
    return undefined;
  }
}
