import { spawn, spawnSync } from 'node:child_process';
import { randomInt } from 'node:crypto';
import { chownSync, cpSync, readdirSync, readFileSync, readlinkSync } from 'node:fs';
import { get } from 'node:http';
import { basename, dirname, join } from 'node:path';
import { onTestFinished } from 'vitest';
import { UnitLog } from '../../src/supervise/log/log.ts';
import { Service } from '../../src/supervise/service/service.ts';
import { BILLET, ROOT, scratch, writeFiles } from '../support/billet.ts';
import { attempt, newHome, shareController } from '../support/home.ts';

export const SERVER = readFileSync(join(ROOT, 'test/supervise/fixtures/server.cjs'), 'utf8');
/** The start of a shell command that runs the fixture on the unit's port. */
export const SERVE = `${process.execPath} server.cjs "$BILLET_ADDRESS:$BILLET_PORT_HTTP"`;
export const PORT = 8080;
export const NEVER = new AbortController().signal;

const NOBODY = { uid: 65_534, gid: 65_534 };
/** Who to be, so as not to be root. Nobody else, if this Node is out of other users' reach. */
export const UNPRIVILEGED =
  process.getuid() === 0 && spawnSync(process.execPath, ['-v'], NOBODY).status === 0 ? NOBODY : {};

/** The options for commands that are not root's. They run from a copy of the package, which this puts in `copy`. */
function unprivilegedCommands(copy) {
  if (!UNPRIVILEGED.uid) return {};
  for (const part of ['dist', 'recipes', 'package.json'])
    cpSync(join(ROOT, part), join(copy, part), { recursive: true });
  // The checkout may be in a directory that only root can enter.
  for (const part of ['libsql', '@libsql', '@neon-rs', 'detect-libc']) {
    cpSync(join(ROOT, 'node_modules', part), join(copy, 'node_modules', part), { recursive: true, dereference: true });
  }
  chownSync(copy, UNPRIVILEGED.uid, UNPRIVILEGED.gid);
  return { ...UNPRIVILEGED, program: BILLET.replace(ROOT, `${copy}/`), env: { HOME: copy } };
}

/** A home whose commands, controller and agents are not root, and so have no cgroups. */
export function unprivilegedHome(files, options = {}) {
  const home = newHome(files, { ...options, ...unprivilegedCommands(scratch()) });
  if (UNPRIVILEGED.uid) chownSync(home.directory, UNPRIVILEGED.uid, UNPRIVILEGED.gid);
  return home;
}

/** As `shareController`, for homes like `unprivilegedHome`. */
export function shareUnprivilegedController() {
  return shareController(unprivilegedCommands);
}

/** The body, or else the status or the error's code. */
export function ask(address, port = PORT, path = '/') {
  return new Promise((resolve) => {
    get({ host: address, port, path, agent: false }, async (response) => {
      const body = await response.toArray().catch(() => []);
      resolve(response.statusCode === 200 ? body.join('') : response.statusCode);
    }).on('error', (error) => resolve(error.code));
  });
}

/** The live processes that work in this directory. It shares no code with what it checks. */
export function processesIn(directory) {
  return readdirSync('/proc')
    .filter(
      (pid) =>
        Number(pid) &&
        `${attempt(() => readlinkSync(`/proc/${pid}/cwd`))}/`.replace(' (deleted)', '').startsWith(`${directory}/`),
    )
    .map((pid) => ({
      pid: Number(pid),
      command: attempt(() => readFileSync(`/proc/${pid}/cmdline`, 'utf8')).replaceAll('\0', ' '),
    }));
}

/** The fixture's servers among them, without the shells around those. */
export function serversIn(directory) {
  return processesIn(directory).flatMap(({ pid, command }) => (command.startsWith(`${process.execPath} `) ? pid : []));
}

/** A process that billet has not started, ended with the test. */
export function foreignProcess(command, options = {}) {
  const child = spawn('/bin/sh', ['-c', command], { detached: true, stdio: 'ignore', ...options });
  onTestFinished(() => void attempt(() => process.kill(-child.pid, 'SIGKILL')));
  return child;
}

/** A unit's directory with the fixture in it, and a loopback address of its own. */
export function unitFixture(files = {}) {
  const directory = scratch();
  const dir = join(directory, 'unit');
  writeFiles(dir, { 'server.cjs': SERVER, ...files });
  const address = `127.${randomInt(200, 255)}.${randomInt(256)}.${randomInt(1, 255)}`;
  const env = {
    PATH: `${dirname(process.execPath)}:/usr/sbin:/usr/bin:/sbin:/bin`,
    BILLET_ADDRESS: address,
    BILLET_PORT_HTTP: String(PORT),
  };
  const launchOf = ({ ready = {}, ...service }, { hooks = {}, ...rest } = {}) => ({
    service: {
      stopTimeout: 10_000,
      ready: { timeout: 60_000, ...ready },
      locator: { kind: 'auto' },
      restart: { max: 5, window: 600_000 },
      ...service,
    },
    hooks: Object.fromEntries(
      Object.entries(hooks).map(([name, run]) => [name, run.run ? run : { run, timeout: 60_000 }]),
    ),
    ports: [{ name: 'http', port: PORT }],
    ...{ dir, address, env, sharesHost: true },
    ...rest,
  });
  return {
    directory,
    dir,
    address,
    env,
    launchOf,
    read: (name) => attempt(() => readFileSync(join(dir, name), 'utf8')),
  };
}

/** A Service in this process, with everything that it has reported. */
export function supervised(files) {
  const fixture = unitFixture(files);
  const log = new UnitLog(join(fixture.directory, 'log'));
  const [statuses, deaths] = [[], []];
  const service = new Service({
    id: basename(fixture.directory),
    stateDir: join(fixture.directory, 'state'),
    log,
    onChange: () => statuses.push(service.status),
    onDeath: (death) => deaths.push(death),
  });
  onTestFinished(() => service.remove());
  const start = (...settings) => service.start(fixture.launchOf(...settings), NEVER);
  return { ...fixture, log, service, statuses, deaths, start };
}
