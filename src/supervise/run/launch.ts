import { existsSync } from 'node:fs';
import { resolve } from 'node:path';
import type { Hooks, Ports, ServiceSettings } from '../../model/blueprint/workload.ts';
import { BilletError } from '../../model/errors.ts';
import { same } from '../../model/value.ts';
import type { Shape } from '../../system/files/json-shape.ts';
import type { User } from '../../system/processes/users.ts';

/** All that is needed to run a unit's service. */
export interface Launch {
  service: ServiceSettings;
  /** The unit's hooks. The supervisor runs only pre-start, post-start, pre-stop and post-stop. */
  hooks: Hooks;
  dir: string;
  address: string;
  ports: Ports;
  /** The whole environment, except BILLET_PID. */
  env: Record<string, string>;
  /** Set only when the user differs from the agent's. */
  user?: User;
  /** Other billet machines share this network stack, as on `local`. */
  sharesHost: boolean;
}

export const LAUNCH_SHAPE: Shape = {
  service: { stopTimeout: 'number', ready: { timeout: 'number' }, locator: { kind: 'string' }, restart: {} },
  hooks: {},
  dir: 'string',
  address: 'string',
  ports: [{ name: 'string', port: 'number' }],
  env: {},
};

/** Whether two launches differ in a setting that a running process cannot pick up. */
export function needsRestart(before: Launch, after: Launch): boolean {
  const fixed = ({ service, env, user, ports }: Launch): unknown => [service.start, service.cwd, env, user, ports];
  return !same(fixed(before), fixed(after));
}

/** The directory in which the service runs. Throws if it is missing. */
export function workingDirectory(dir: string, cwd = '.'): string {
  const path = resolve(dir, cwd);
  if (!existsSync(path))
    throw new BilletError('failed', `the directory ${path} does not exist; make it, or change "cwd"`);
  return path;
}

export function portNumber({ ports }: Launch, name: string): number {
  const found = ports.find((port) => port.name === name);
  if (!found) throw new Error(`internal error: the unit has no port "${name}"`);
  return found.port;
}
