// Finding, starting and stopping this home's controller.
import { copyFileSync, existsSync, mkdirSync, readdirSync, readFileSync, renameSync, rmSync, statSync } from 'node:fs';
import type { Socket } from 'node:net';
import { dirname, join } from 'node:path';
import type { Build } from '../../model/api/build.ts';
import { BilletError, errnoOf, isBilletError, messageOf } from '../../model/errors.ts';
import { distPath } from '../../system/dist.ts';
import { syncPath } from '../../system/files/files.ts';
import { endLockHolder, lockHolder } from '../../system/files/lock.ts';
import { billetHome, controllerDirectory } from '../../system/home/home.ts';
import { membershipFile } from '../../system/home/membership.ts';
import { installDaemon, reachDaemon } from '../../system/processes/daemon.ts';
import { canStartAtBoot, hasSystemd, SystemdUnit } from '../../system/processes/systemd.ts';

/** The files of dist/ that a controller needs. */
const RUNTIME_FILES = /^(controller(\/.+)?\.cjs|agent\.cjs|console\.\w+|build\.json)$/;
/** A copy of a build is kept at least this long, since another command may be about to start a controller from it. */
const COPY_GRACE_MS = 60_000;

const ADVICE: Record<string, string> = {
  EACCES: 'set BILLET_HOME to a directory that you can write to',
  EPERM: 'set BILLET_HOME to a directory that you can write to',
  EROFS: 'set BILLET_HOME to a directory that you can write to',
  ENOSPC: 'make room on its disk, or set BILLET_HOME elsewhere',
  EDQUOT: 'make room on its disk, or set BILLET_HOME elsewhere',
};

export function ownBuild(): Build {
  return JSON.parse(readFileSync(distPath('build.json'), 'utf8'));
}

export function ownControllerDirectory(): string {
  return controllerDirectory(billetHome());
}

/** Connects to the controller, and starts one if none runs. */
export async function reachController(): Promise<Socket> {
  const home = billetHome();
  await followDatabaseUrl();
  try {
    const unit = unitFor(home);
    return await reachDaemon(controllerDirectory(home), () => programFor(home), unit.isInstalled ? unit : undefined);
  } catch (error) {
    if (isBilletError(error)) throw new BilletError(error.code, `cannot start the controller: ${error.message}`);
    const advice = ADVICE[errnoOf(error) ?? ''] ?? 'check BILLET_HOME, which must name a directory';
    throw new BilletError('unavailable', `cannot keep billet's state in ${home}: ${messageOf(error)}; ${advice}`);
  }
}

/**
 * Moves the home onto the database that BILLET_DATABASE_URL names. The home stores the URL, so that systemd, or a shell
 * that lacks the variable, starts the same controller.
 */
async function followDatabaseUrl(): Promise<void> {
  const [url, directory] = [process.env.BILLET_DATABASE_URL, ownControllerDirectory()];
  if (!url || membershipFile(directory).read()?.url === url) return;
  await (await import('./databases.ts')).join(directory, url);
}

function programFor(home: string): string[] {
  const flags = process.env.BILLET_HOME ? ['--self-contained'] : [];
  const program = join(installCopy(home), 'controller.cjs');
  return [process.execPath, program, '--home', home, '--package', distPath('billet.cjs'), ...flags];
}

/** A home's systemd unit. The hash must not change, since installed units are named by it. */
function unitFor(home: string): SystemdUnit {
  const hash = Buffer.from(home).reduce((sum, byte) => (Math.imul(sum, 31) + byte) >>> 0, 0);
  return new SystemdUnit(`billet-controller-${hash.toString(16)}`);
}

/** Whether systemd starts the controller again after a crash or a reboot. */
export function isControllerEnabled(): boolean {
  return unitFor(billetHome()).isInstalled;
}

/**
 * Installs the systemd unit, and returns its name. A controller that runs outside the unit is stopped, so that the next
 * controller starts in the unit.
 */
export async function enableController(): Promise<string> {
  const refuse = (why: string): BilletError => new BilletError('conflict', `cannot enable the controller: ${why}`);
  if (!hasSystemd()) throw refuse('this host does not run systemd; have its init run "billet controller start"');
  if (!canStartAtBoot()) throw refuse('your units start only when you log in; run "loginctl enable-linger" first');
  await followDatabaseUrl();
  const home = billetHome();
  const unit = unitFor(home);
  await installDaemon(controllerDirectory(home), programFor(home), unit);
  if (!(await unit.isActive())) await stopController();
  return unit.name;
}

export function disableController(): Promise<void> {
  return unitFor(billetHome()).remove();
}

/**
 * Stops the controller, and returns whether there was one to stop. Given a pid, it stops only that process, since
 * another command may have replaced the controller already.
 */
export async function stopController(pid?: number): Promise<boolean> {
  const directory = ownControllerDirectory();
  const holder = lockHolder(directory);
  if (!holder || (pid !== undefined && holder.pid !== pid)) return false;
  await endLockHolder(directory);
  return true;
}

/**
 * Copies this build into the home, and returns the copy's path. The controller runs from the copy, so that a rebuild or
 * an upgrade does not change its files under it.
 */
function installCopy(home: string): string {
  const { id } = ownBuild();
  const copies = join(controllerDirectory(home), 'builds');
  const copy = join(copies, id);
  if (existsSync(copy)) return copy;

  makeDirectory(home, 0o755);
  makeDirectory(copies, 0o700);
  for (const name of readdirSync(copies)) {
    const age = Date.now() - (statSync(join(copies, name), { throwIfNoEntry: false })?.mtimeMs ?? 0);
    if (age > COPY_GRACE_MS) rmSync(join(copies, name), { recursive: true, force: true });
  }
  const partial = `${copy}.${process.pid}`;
  try {
    makeDirectory(join(partial, 'controller'), 0o700);
    const names = readdirSync(distPath('.'), { recursive: true, encoding: 'utf8' });
    const files = names.filter((name) => RUNTIME_FILES.test(name));
    for (const name of files) copyFileSync(distPath(name), join(partial, name));
    // The files are synced together, since a sync after each copy takes three times as long.
    for (const name of files) syncPath(join(partial, name));
    renameSync(partial, copy);
  } catch (error) {
    rmSync(partial, { recursive: true, force: true });
    if (!existsSync(copy)) throw error;
  }
  return copy;
}

/**
 * Makes a directory and its parents. Node's recursive mkdir never returns where a parent exists and refuses children
 * with ENOENT, as /proc does.
 */
function makeDirectory(path: string, mode: number): void {
  if (!existsSync(dirname(path))) makeDirectory(dirname(path), mode);
  try {
    mkdirSync(path, { mode });
  } catch (error) {
    if (errnoOf(error) !== 'EEXIST') throw error;
  }
}
