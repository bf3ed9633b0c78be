// Finding, starting and stopping this home's controller.
import { copyFileSync, existsSync, mkdirSync, readdirSync, readFileSync, renameSync, rmSync, statSync } from 'node:fs';
import type { Socket } from 'node:net';
import { dirname, join } from 'node:path';
import type { Build } from '../model/build.ts';
import { BilletError, errnoOf, isBilletError, messageOf } from '../model/errors.ts';
import { reachDaemon } from '../system/daemon.ts';
import { syncPath } from '../system/files.ts';
import { billetHome, controllerFolder } from '../system/home.ts';
import { endLockHolder, lockHolder } from '../system/lock.ts';

const RUNTIME_FILES = ['controller.cjs', 'agent.cjs', 'build.json'];
/** Another command may be about to start from a copy that it has just made. */
const COPY_GRACE = 60_000;

const ADVICE: Record<string, string> = {
  EACCES: 'set BILLET_HOME to a folder that you can write to',
  EPERM: 'set BILLET_HOME to a folder that you can write to',
  EROFS: 'set BILLET_HOME to a folder that you can write to',
  ENOSPC: 'make room on its disk, or set BILLET_HOME elsewhere',
  EDQUOT: 'make room on its disk, or set BILLET_HOME elsewhere',
};

export function ownBuild(): Build {
  return JSON.parse(readFileSync(join(__dirname, 'build.json'), 'utf8'));
}

export function ownControllerFolder(): string {
  return controllerFolder(billetHome());
}

/** Connects to the controller, and starts one if none runs. */
export async function reachController(): Promise<Socket> {
  const home = billetHome();
  try {
    return await reachDaemon(controllerFolder(home), () => {
      const program = join(installCopy(home), 'controller.cjs');
      return [
        program,
        '--home',
        home,
        '--package',
        __filename,
        ...(process.env.BILLET_HOME ? ['--self-contained'] : []),
      ];
    });
  } catch (error) {
    if (isBilletError(error)) throw new BilletError(error.code, `cannot start the controller: ${error.message}`);
    const advice = ADVICE[errnoOf(error) ?? ''] ?? 'check BILLET_HOME, which must name a folder';
    throw new BilletError('unavailable', `cannot keep billet's state in ${home}: ${messageOf(error)}; ${advice}`);
  }
}

/** With a pid, only that one: another command may have replaced it already. */
export async function stopController(pid?: number): Promise<void> {
  const folder = ownControllerFolder();
  if (pid === undefined || lockHolder(folder)?.pid === pid) await endLockHolder(folder);
}

/** The controller runs from a copy named by its content, so that a rebuild or an upgrade changes nothing under it. */
function installCopy(home: string): string {
  const { id } = ownBuild();
  const copies = join(controllerFolder(home), 'builds');
  const copy = join(copies, id);
  if (existsSync(copy)) return copy;

  makeFolder(home, 0o755);
  makeFolder(copies, 0o700);
  for (const name of readdirSync(copies)) {
    const age = Date.now() - (statSync(join(copies, name), { throwIfNoEntry: false })?.mtimeMs ?? 0);
    if (age > COPY_GRACE) rmSync(join(copies, name), { recursive: true, force: true });
  }
  const partial = `${copy}.${process.pid}`;
  try {
    makeFolder(partial, 0o700);
    for (const name of RUNTIME_FILES) {
      copyFileSync(join(__dirname, name), join(partial, name));
      syncPath(join(partial, name));
    }
    renameSync(partial, copy);
  } catch (error) {
    rmSync(partial, { recursive: true, force: true });
    if (!existsSync(copy)) throw error;
  }
  return copy;
}

/** Node's own recursive mkdir never returns where a parent exists and refuses children with ENOENT, as /proc does. */
function makeFolder(path: string, mode: number): void {
  if (!existsSync(dirname(path))) makeFolder(dirname(path), mode);
  try {
    mkdirSync(path, { mode });
  } catch (error) {
    if (errnoOf(error) !== 'EEXIST') throw error;
  }
}
