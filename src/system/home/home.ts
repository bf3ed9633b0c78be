import { homedir } from 'node:os';
import { isAbsolute, join, resolve } from 'node:path';

/** The directory that holds all of billet's state on this host. */
export function billetHome(): string {
  const { BILLET_HOME, XDG_STATE_HOME = '' } = process.env;
  if (BILLET_HOME) return resolve(BILLET_HOME);
  return join(isAbsolute(XDG_STATE_HOME) ? XDG_STATE_HOME : join(homedir(), '.local/state'), 'billet');
}

/** The controller's private part of a home: its database, socket, lock and log. */
export function controllerDirectory(home: string): string {
  return join(home, 'controller');
}

/** Expands a leading `~/` to the user's home directory. */
export function expandTilde(path: string): string {
  return path.replace(/^~(?=\/)/, homedir);
}
