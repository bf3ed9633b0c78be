import { renameSync } from 'node:fs';
import { run } from '../../system/run.ts';
import { findProgram } from '../commands.ts';
import type { Host } from '../host.ts';
import type { Folder } from './folder.ts';

/** The number of renameat2, which Node cannot call. Every Debian has enough of Perl to call it. */
const RENAMEAT2: Partial<Record<NodeJS.Architecture, number>> = { x64: 316, arm64: 276, riscv64: 276 };
const EXCHANGE = 'exit(syscall(0 + $ARGV[0], -100, $ARGV[1], -100, $ARGV[2], 2) ? 1 : 0)';

async function exchange(folder: Folder, a: string, b: string): Promise<boolean> {
  const call = RENAMEAT2[process.arch];
  const perl = findProgram('perl');
  if (!call || !perl) return false;
  const { code } = await run([perl, '-e', EXCHANGE, String(call), `./${a}`, `./${b}`], {
    cwd: folder.at('.'),
    env: {},
  });
  return code === 0;
}

/**
 * Puts `fresh` in the place of `name`, and removes what was there. A reader sees the old folder or the new, never
 * a mixture; and where the kernel cannot exchange the two, for an instant neither.
 */
export async function swapIn(folder: Folder, fresh: string, name: string, host: Host): Promise<void> {
  if (!folder.stat(name)) return renameSync(folder.at(fresh), folder.at(name));
  if (await exchange(folder, fresh, name)) return folder.remove(fresh, host);
  const old = await folder.temporaryName(host);
  renameSync(folder.at(name), folder.at(old));
  try {
    renameSync(folder.at(fresh), folder.at(name));
  } catch (error) {
    renameSync(folder.at(old), folder.at(name));
    throw error;
  }
  await folder.remove(old, host);
}
