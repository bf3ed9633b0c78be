// The places that cannot be an archive's directory.
import { realpathSync } from 'node:fs';
import { mountPoints } from '../../system/files/mounts.ts';
import type { Directory } from '../disk/directory.ts';

const SHARED = [
  /^\/(bin|boot|dev|etc|home|lib\w*|media|mnt|opt|proc|root|run|sbin|srv|sys|tmp|usr|var)$/,
  /^\/usr(\/local)?\/(bin|etc|include|lib|lib64|libexec|local|man|sbin|share|src)$/,
  /^\/var\/(backups|cache|lib|local|log|mail|opt|run|spool|tmp)$/,
  /^\/home\/[^/]+$/,
];

/** Directories that `tar -C` is often pointed at, and that hold the files of many programs. */
export function isSharedDirectory(path: string): boolean {
  return SHARED.some((pattern) => pattern.test(path));
}

/**
 * Throws if the destination is a file or a mount point. Files are renamed into it from beside it, which works only
 * within one mount.
 */
export function checkDestination(parent: Directory, name: string): void {
  const stats = parent.stat(name);
  if (!stats || stats.isSymbolicLink()) return;
  if (!stats.isDirectory()) throw new Error('a file is in the way; remove it, or name another directory');
  const real = realpathSync.native(parent.at(name));
  if (mountPoints().includes(real)) throw new Error(`a file system is mounted at ${real}; name a directory inside it`);
}
