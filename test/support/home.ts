import { readdirSync, readFileSync, readlinkSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished } from 'vitest';
import { launch, scratch, writeFiles } from './billet.ts';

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

/** The processes that name something under `folder` in their arguments or environment, or that work there. */
export function processesUnder(folder) {
  return readdirSync('/proc')
    .filter((name) => /^\d+$/.test(name))
    .flatMap((pid) => {
      const [command, environment] = ['cmdline', 'environ'].map((file) =>
        attempt(() => readFileSync(`/proc/${pid}/${file}`, 'utf8')),
      );
      const traces = [command, environment, attempt(() => readlinkSync(`/proc/${pid}/cwd`))];
      return traces.some((trace) => trace.includes(folder))
        ? [{ pid: Number(pid), command: command.replaceAll('\0', ' ') }]
        : [];
    });
}

/**
 * A folder with these files, and a BILLET_HOME of its own. When the test ends, everything in it is destroyed.
 * `options` go to each command; `path` names the home inside the folder.
 */
export function newHome(files = {}, { path: name = 'home', ...options } = {}) {
  const folder = scratch(files);
  const path = join(folder, name);
  const home = {
    folder,
    path,
    write: (more) => writeFiles(folder, more),
    launch: (...args) => launch(args, { cwd: folder, ...options, env: { BILLET_HOME: path, ...options.env } }),
    /** Gives `{ code, stdout, stderr }`. */
    run: (...args) => home.launch(...args).done,
    /** As `run`, but the command must succeed. */
    async ok(...args) {
      const result = await home.run(...args);
      expect(result.code, `billet ${args.join(' ')}\n${result.stderr}`).toBe(0);
      return result;
    },
    json: async (...args) => JSON.parse((await home.ok(...args, '--json')).stdout),
    status: (...name) => home.json('status', ...name),
    /** Every unit's status, by its name. */
    async units(...name) {
      const { applications } = await home.status(...name);
      return Object.assign({}, ...Object.values(applications).map(({ units }) => units));
    },
    unit: async (name) => (await home.units())[name],
    controllerPid: async () => (await home.json('controller', 'status')).pid,
    /** Everything that runs for this home, but its controller. */
    processes: () => processesUnder(path).filter(({ command }) => !command.includes('controller.cjs')),
  };

  onTestFinished(async () => {
    if (attempt(() => readdirSync(join(path, 'machines'))).length > 0) {
      const { stdout } = await home.run('list', '--json');
      for (const { name } of JSON.parse(stdout || '[]'))
        await home.run('destroy', name, '--yes', '--delete-data', '--timeout', '60s');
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
