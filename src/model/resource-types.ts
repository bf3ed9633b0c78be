// The attributes of each resource type. Readers check files against this table, and the engine checks catalogs.
import { own } from './value.ts';

/**
 * - `text`: a string; a number is read as its digits. `texts` and `numbers`: one, or a list.
 * - `boolean`: also `yes`, `no`, `true` or `false` as a string. `number`: also digits as a string.
 * - `mode`: a string, `0644` or `u+x`.
 * - `source`: an absolute path or a URL. A file may have a list, of which the first that exists counts.
 * - `command`: a string for a shell, or a list to run as it is.
 * - `commands`: a string, or a list of commands; so one command written as a list sits inside another list.
 * - `value`: anything.
 * - A list of words: one of them, where `true` and `false` may be booleans.
 */
export type AttributeKind =
  | 'text'
  | 'texts'
  | 'boolean'
  | 'number'
  | 'numbers'
  | 'mode'
  | 'source'
  | 'command'
  | 'commands'
  | 'value'
  | readonly string[];

export interface ResourceSchema {
  /** The attribute that the title stands in for. */
  nameAttribute: string;
  attributes: Readonly<Record<string, AttributeKind>>;
}

/** Attributes of every type, besides `require`, `before`, `notify` and `subscribe`. */
export const META_ATTRIBUTES = {
  alias: 'texts',
  loglevel: ['debug', 'info', 'verbose', 'notice', 'warning', 'err', 'alert', 'emerg', 'crit'],
  noop: 'boolean',
  tag: 'texts',
} as const satisfies ResourceSchema['attributes'];

export const RESOURCE_TYPES = {
  archive: {
    nameAttribute: 'path',
    attributes: { path: 'text', source: 'source', sha256: 'text', strip: 'number', owner: 'text', group: 'text' },
  },
  exec: {
    nameAttribute: 'command',
    attributes: {
      command: 'command',
      creates: 'texts',
      cwd: 'text',
      environment: 'texts',
      group: 'text',
      logoutput: ['true', 'false', 'on_failure'],
      onlyif: 'commands',
      path: 'texts',
      provider: ['posix', 'shell'],
      refresh: 'command',
      refreshonly: 'boolean',
      returns: 'numbers',
      timeout: 'number',
      tries: 'number',
      try_sleep: 'number',
      umask: 'mode',
      unless: 'commands',
      user: 'text',
    },
  },
  file: {
    nameAttribute: 'path',
    attributes: {
      path: 'text',
      ensure: 'text',
      backup: 'text',
      checksum: ['md5', 'sha1', 'sha224', 'sha256', 'sha384', 'sha512'],
      checksum_value: 'text',
      content: 'text',
      force: 'boolean',
      group: 'text',
      ignore: 'texts',
      links: ['manage', 'follow'],
      mode: 'mode',
      owner: 'text',
      purge: 'boolean',
      recurse: ['true', 'false', 'remote'],
      recurselimit: 'number',
      replace: 'boolean',
      show_diff: 'boolean',
      source: 'source',
      source_permissions: ['ignore', 'use', 'use_when_creating'],
      sourceselect: ['first', 'all'],
      target: 'text',
      validate_cmd: 'command',
      validate_replacement: 'text',
    },
  },
  group: {
    nameAttribute: 'name',
    attributes: {
      name: 'text',
      ensure: ['present', 'absent'],
      allowdupe: 'boolean',
      gid: 'number',
      provider: ['groupadd'],
      system: 'boolean',
    },
  },
  notify: { nameAttribute: 'name', attributes: { name: 'text', message: 'value', withpath: 'boolean' } },
  package: {
    nameAttribute: 'name',
    attributes: {
      name: 'text',
      ensure: 'text',
      configfiles: ['keep', 'replace'],
      install_options: 'value',
      provider: ['apt'],
    },
  },
  service: {
    nameAttribute: 'name',
    attributes: {
      name: 'text',
      ensure: ['running', 'stopped', 'true', 'false'],
      binary: 'text',
      enable: ['true', 'false', 'mask'],
      hasrestart: 'boolean',
      hasstatus: 'boolean',
      pattern: 'text',
      provider: ['systemd', 'base'],
      restart: 'command',
      start: 'command',
      status: 'command',
      stop: 'command',
    },
  },
  user: {
    nameAttribute: 'name',
    attributes: {
      name: 'text',
      ensure: ['present', 'absent'],
      allowdupe: 'boolean',
      comment: 'text',
      expiry: 'text',
      gid: 'text',
      groups: 'texts',
      home: 'text',
      managehome: 'boolean',
      membership: ['minimum', 'inclusive'],
      password: 'text',
      provider: ['useradd'],
      shell: 'text',
      system: 'boolean',
      uid: 'number',
    },
  },
} as const satisfies Record<string, ResourceSchema>;

export function schemaOf(type: string): ResourceSchema | undefined {
  return own<ResourceSchema>(RESOURCE_TYPES, type);
}

export function kindOf(schema: ResourceSchema, attribute: string): AttributeKind | undefined {
  return own(schema.attributes, attribute) ?? own<AttributeKind>(META_ATTRIBUTES, attribute);
}

/** Whether a string here goes to a shell, and so is never a template. */
export function holdsCommands(kind: AttributeKind | undefined): boolean {
  return kind === 'command' || kind === 'commands';
}
