// The attributes of each resource type. Readers check files against this table, and the engine checks catalogs.
import { own } from '../value.ts';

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

const ENSURE = ['present', 'absent'] as const;

/** Modules set these for other systems. As in Puppet, they mean nothing where SELinux is off. */
export const SELINUX_LABELS = { selrange: 'text', selrole: 'text', seltype: 'text', seluser: 'text' } as const;
const SELINUX = { ...SELINUX_LABELS, selinux_ignore_defaults: 'boolean' } as const;

const CONCAT = {
  nameAttribute: 'path',
  attributes: {
    path: 'text',
    ensure: ENSURE,
    backup: 'text',
    ensure_newline: 'boolean',
    force: 'boolean',
    format: ['plain'],
    group: 'text',
    mode: 'mode',
    order: ['alpha', 'numeric'],
    owner: 'text',
    replace: 'boolean',
    show_diff: 'boolean',
    validate_cmd: 'command',
    warn: 'text',
    ...SELINUX,
  },
} as const;

const FRAGMENT = {
  nameAttribute: 'name',
  attributes: { name: 'text', content: 'text', order: 'text', source: 'source', target: 'text' },
} as const;

/** What the concat module's own defined types declare. Blueprints have no use for them. */
export const MANIFEST_ONLY_TYPES = ['concat_file', 'concat_fragment'];

export const RESOURCE_TYPES = {
  anchor: { nameAttribute: 'name', attributes: { name: 'text' } },
  archive: {
    nameAttribute: 'path',
    attributes: { path: 'text', source: 'source', sha256: 'text', strip: 'number', owner: 'text', group: 'text' },
  },
  concat: CONCAT,
  'concat::fragment': FRAGMENT,
  concat_file: CONCAT,
  concat_fragment: FRAGMENT,
  cron: {
    nameAttribute: 'name',
    attributes: {
      name: 'text',
      ensure: ENSURE,
      command: 'command',
      environment: 'texts',
      hour: 'texts',
      minute: 'texts',
      month: 'texts',
      monthday: 'texts',
      provider: ['crontab'],
      special: ['reboot', 'yearly', 'annually', 'monthly', 'weekly', 'daily', 'midnight', 'hourly', 'absent'],
      target: 'text',
      user: 'text',
      weekday: 'texts',
    },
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
      ...SELINUX,
    },
  },
  file_line: {
    nameAttribute: 'name',
    attributes: {
      name: 'text',
      ensure: ENSURE,
      after: 'text',
      append_on_no_match: 'boolean',
      line: 'text',
      match: 'text',
      match_for_absence: 'boolean',
      multiple: 'boolean',
      path: 'text',
      replace: 'boolean',
      replace_all_matches_not_matching_line: 'boolean',
    },
  },
  group: {
    nameAttribute: 'name',
    attributes: {
      name: 'text',
      ensure: ENSURE,
      allowdupe: 'boolean',
      gid: 'number',
      provider: ['groupadd'],
      system: 'boolean',
    },
  },
  host: {
    nameAttribute: 'name',
    attributes: { name: 'text', ensure: ENSURE, comment: 'text', host_aliases: 'texts', ip: 'text', target: 'text' },
  },
  ini_setting: {
    nameAttribute: 'name',
    attributes: {
      name: 'text',
      ensure: ENSURE,
      force_new_section_creation: 'boolean',
      indent_char: 'text',
      indent_width: 'number',
      key_val_separator: 'text',
      path: 'text',
      section: 'text',
      section_prefix: 'text',
      section_suffix: 'text',
      setting: 'text',
      show_diff: 'boolean',
      value: 'text',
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
      provider: ['systemd', 'debian', 'init', 'base'],
      restart: 'command',
      start: 'command',
      status: 'command',
      stop: 'command',
    },
  },
  ssh_authorized_key: {
    nameAttribute: 'name',
    attributes: {
      name: 'text',
      ensure: ENSURE,
      key: 'text',
      options: 'texts',
      target: 'text',
      type: 'text',
      user: 'text',
    },
  },
  tidy: {
    nameAttribute: 'path',
    attributes: {
      path: 'text',
      age: 'text',
      matches: 'texts',
      recurse: 'text',
      rmdirs: 'boolean',
      size: 'text',
      type: ['atime', 'mtime', 'ctime'],
    },
  },
  user: {
    nameAttribute: 'name',
    attributes: {
      name: 'text',
      ensure: ENSURE,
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
