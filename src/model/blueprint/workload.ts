// What a unit runs, with its templates filled in and its defaults written out. Times are in milliseconds.
import type { Resource } from '../catalog/catalog.ts';
import type { Value } from '../value.ts';
import type { Source } from './source.ts';

/** A string goes to `sh -c`; a list runs with no shell. */
export type Command = string | string[];

export interface TimedCommand {
  run: Command;
  timeout: number;
}

export const HOOK_NAMES = ['install', 'migrate', 'pre-start', 'post-start', 'pre-stop', 'post-stop', 'remove'] as const;
export type HookName = (typeof HOOK_NAMES)[number];
export type Hooks = Partial<Record<HookName, TimedCommand>>;

/** `port` is the name of one of the unit's ports. With no `status`, any 2xx or 3xx passes. */
export type Probe =
  | { kind: 'port'; port: string }
  | { kind: 'http'; port: string; path: string; headers: Record<string, string>; status?: number[] }
  | { kind: 'log'; pattern: string; file?: string }
  | { kind: 'command'; command: Command };

export type Locator =
  | { kind: 'auto' }
  | { kind: 'none' }
  | { kind: 'pidfile'; path: string }
  | { kind: 'port'; port: string }
  | { kind: 'match'; pattern: string }
  | { kind: 'command'; command: Command };

export interface ServiceSettings {
  start: Command;
  /**
   * Whether the start command exits and leaves a daemon running. The service is not ready until the command has exited.
   */
  detaches?: boolean;
  stop?: Command;
  stopTimeout: number;
  reload?: Command;
  /** Must pass on the new files before the service is started, restarted or reloaded. */
  check?: TimedCommand;
  /** Relative to the unit's directory, unless absolute. */
  cwd?: string;
  /**
   * The readiness check. With no probe, the service is ready once its first port accepts connections, or with no port,
   * once it has stayed up briefly.
   */
  ready: { probe?: Probe; timeout: number };
  alive?: { probe: Probe; every: number; failures: number };
  locator: Locator;
  restart: { max: number; window: number };
}

export interface Action extends TimedCommand {
  description?: string;
  /** The action's parameters. A parameter with no default is required. */
  params: Record<string, { default?: Value; description?: string }>;
  /** Variables that override the application's. */
  env?: Record<string, string>;
  /** Five cron fields, in the machine's time zone. */
  schedule?: string;
}

/** With `json`, the number is at the end of that path of keys and indexes. */
export type Metric = { every: number; json?: string[] } & (
  | { kind: 'command'; command: Command }
  | { kind: 'url'; url: string }
);

/** The references `service` and `reload` of a blueprint are to resources of this type, with those titles. */
export const UNIT_TYPE = 'unit';

export interface Workload {
  user?: string;
  env: Record<string, string>;
  /** A `source` parameter is a Source, unless it is a URL. */
  resources: Resource[];
  manifest?: { main: Source; modulepath: Source[]; hiera?: { folder: Source; file: string } };
  /** How often to converge again, to fix drift; 0 for never. */
  repairEvery: number;
  service?: ServiceSettings;
  hooks: Hooks;
  actions: Record<string, Action>;
  metrics: Record<string, Metric>;
  exports: Record<string, { kind: 'value'; value: Value } | { kind: 'command'; command: Command }>;
}

export const MAX_PORT = 65_535;

export interface Port {
  name: string;
  port: number;
  /** Only in a definition: each unit gets the first number from `port` that is free on its host. */
  orHigher?: true;
}

/** A unit's ports in written order, since the first is the service's main port. */
export type Ports = Port[];

/** How a port, an option or an action's parameter reaches a command: its variable's name, and its text. */
export function variableFor(kind: 'PORT' | 'OPTION' | 'PARAM', name: string, value: Value): [string, string] {
  const text = typeof value === 'string' ? value : value === null ? '' : JSON.stringify(value);
  return [`BILLET_${kind}_${name.toUpperCase().replace(/\W/g, '_')}`, text];
}
