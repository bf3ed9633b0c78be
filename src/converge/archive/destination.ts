// An archive takes the place of a whole folder. These are the places where that would destroy something else.
import { readFileSync, realpathSync } from 'node:fs';
import type { Folder } from '../disk/folder.ts';
import { isWithin } from '../paths.ts';

const SHARED = [
  /^\/(bin|boot|dev|etc|home|lib\w*|media|mnt|opt|proc|root|run|sbin|srv|sys|tmp|usr|var)$/,
  /^\/usr(\/local)?\/(bin|etc|include|lib|lib64|libexec|local|man|sbin|share|src)$/,
  /^\/var\/(backups|cache|lib|local|log|mail|opt|run|spool|tmp)$/,
  /^\/home\/[^/]+$/,
];

/** Folders that `tar -C` is often pointed at, and that hold the files of many programs. */
export function isSharedFolder(path: string): boolean {
  return SHARED.some((pattern) => pattern.test(path));
}

function mountPoints(): string[] {
  const decode = (_match: string, octal: string): string => String.fromCharCode(Number.parseInt(octal, 8));
  return readFileSync('/proc/self/mountinfo', 'utf8')
    .split('\n')
    .flatMap((line) => line.split(' ')[4]?.replace(/\\([0-7]{3})/g, decode) ?? []);
}

/** Throws if removing this entry would remove more than an earlier version. */
export function checkReplaceable(parent: Folder, name: string): void {
  const stats = parent.stat(name);
  if (!stats || stats.isSymbolicLink()) return;
  if (!stats.isDirectory()) throw new Error('a file is in the way; remove it, or name another folder');
  const real = realpathSync.native(parent.at(name));
  const mounted = mountPoints().find((point) => isWithin(real, point));
  if (mounted) throw new Error(`a file system is mounted at ${mounted}; mount it elsewhere, and link to it`);
}
