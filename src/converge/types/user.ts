import type { Reference } from '../../model/catalog/catalog.ts';
import { run } from '../../system/processes/run.ts';
import { addAccount, changeAccount, checkAccountName, idOf, lookUp } from '../os/accounts.ts';
import { requireRoot, TOOL_ENV } from '../os/commands.ts';
import { type AttributesOf, refuse } from '../resource/attributes.ts';
import type { Evaluation } from '../resource/evaluation.ts';
import type { DeclaredResource, PreparedResource, ResourceType } from '../resource/resource-type.ts';
import type { RunContext } from '../resource/run-context.ts';
import { GroupNames } from './group.ts';

type Attributes = AttributesOf<'user'>;

const PROPERTIES = ['uid', 'gid', 'groups', 'home', 'shell', 'comment', 'password', 'expiry'] as const;
const DAY = 86_400_000;

/** One property that differs, and the options of usermod that fix it. */
interface Difference {
  message: string;
  options: string[];
}

class User implements PreparedResource {
  readonly identity: string;
  readonly #attributes: Attributes;
  readonly #context: RunContext;
  readonly #ensure: Attributes['ensure'];

  constructor({ title, attributes }: DeclaredResource<Attributes>, context: RunContext) {
    const { name = title, ensure, expiry = 'absent' } = attributes;
    this.identity = name;
    this.#attributes = attributes;
    this.#context = context;
    // Puppet does not create a user that has no properties.
    const asked = context.unit || PROPERTIES.some((property) => attributes[property] !== undefined);
    this.#ensure = ensure ?? (asked ? 'present' : undefined);
    checkAccountName(name);
    for (const property of ['home', 'shell', 'comment', 'password'] as const) {
      if (/[:\n\0]/.test(attributes[property] ?? '')) refuse(`${property} cannot hold a colon or a line break`);
    }
    if (attributes.groups?.some((group) => group.includes(','))) refuse('groups takes a list, not names with commas');
    if (expiry !== 'absent' && !(/^\d{4}-\d\d-\d\d$/.test(expiry) && Date.parse(expiry) >= 0)) {
      refuse(`expiry must be a date such as 2030-12-31, or absent, not "${expiry}"`);
    }
  }

  autorequires(): Reference[] {
    const { gid, groups = [] } = this.#attributes;
    if (this.#ensure === 'absent') return [];
    const names = [gid ?? this.identity, ...groups].map(
      (group) => this.#context.shared(GroupNames).get(group) ?? group,
    );
    return names.map((title) => ({ type: 'group', title }));
  }

  async sync(evaluation: Evaluation): Promise<void> {
    const context = this.#context;
    const name = this.identity;
    const before = await lookUp(context, 'passwd', name);
    const [, , uid, gid, comment = '', home = '', shell = ''] = before ?? [];
    evaluation.found = before
      ? { ensure: 'present', uid: Number(uid), gid: Number(gid), comment, home, shell }
      : { ensure: 'absent' };
    if (this.#ensure === 'absent') {
      const options = this.#attributes.managehome ? ['-r'] : [];
      if (before) await changeAccount(context, evaluation, 'remove', ['userdel', ...options, name]);
      return;
    }
    if (!before && this.#ensure)
      await addAccount(context, evaluation, ['useradd', ...(await this.#addOptions()), name]);
    const entry = await lookUp(context, 'passwd', name);
    if (!entry) return;
    const differences = [
      ...(await this.#differences(entry, evaluation)),
      ...(await this.#groupDifferences(evaluation)),
    ];
    if (differences.length > 0) {
      const message = differences.map((difference) => difference.message).join(', ');
      await changeAccount(context, evaluation, message, [
        'usermod',
        ...differences.flatMap(({ options }) => options),
        name,
      ]);
    }
    await this.#syncShadow(evaluation);
  }

  async #addOptions(): Promise<string[]> {
    const { uid, gid, groups = [], home, shell, comment, system, managehome, allowdupe } = this.#attributes;
    // useradd refuses to make a group of the user's name when there is one already.
    const primary = gid ?? (await lookUp(this.#context, 'group', this.identity))?.[0];
    const values = {
      '-u': uid,
      '-g': primary,
      '-G': groups.join(',') || undefined,
      '-d': home,
      '-s': shell,
      '-c': comment,
    };
    return [
      ...Object.entries(values).flatMap(([option, value]) => (value === undefined ? [] : [option, String(value)])),
      ...(system ? ['-r'] : []),
      ...(allowdupe && uid !== undefined ? ['-o'] : []),
      managehome ? '-m' : '-M',
    ];
  }

  /** A group's id. Under noop the run may not have created the group, which then gets -1. */
  #gidOf(group: string, evaluation: Evaluation): Promise<number> {
    return idOf(this.#context, 'group', group).catch((error) => (evaluation.noop ? -1 : Promise.reject(error)));
  }

  async #differences(entry: string[], evaluation: Evaluation): Promise<Difference[]> {
    const { uid, gid, comment, home, shell, managehome, allowdupe } = this.#attributes;
    const fields = [
      { name: 'uid', index: 2, wanted: uid, options: [...(allowdupe ? ['-o'] : []), '-u'] },
      { name: 'gid', index: 3, wanted: gid && (await this.#gidOf(gid, evaluation)), options: ['-g'] },
      { name: 'comment', index: 4, wanted: comment, options: ['-c'] },
      { name: 'home', index: 5, wanted: home, options: [...(managehome ? ['-m'] : []), '-d'] },
      { name: 'shell', index: 6, wanted: shell, options: ['-s'] },
    ] as const;
    return fields
      .filter(({ index, wanted }) => wanted !== undefined && String(wanted) !== entry[index])
      .map(({ name, index, wanted, options }) => ({
        message: `${name} ${entry[index] || 'none'} -> ${this.#attributes[name]}`,
        options: [...options, String(wanted)],
      }));
  }

  async #groupDifferences(evaluation: Evaluation): Promise<Difference[]> {
    const { groups, membership } = this.#attributes;
    if (!groups) return [];
    const { stdout } = await run(['getent', 'initgroups', this.identity], {
      env: TOOL_ENV,
      signal: this.#context.signal,
    });
    const current = new Set(stdout.trim().split(/\s+/).slice(1).map(Number));
    const wanted = await Promise.all(groups.map((group) => this.#gidOf(group, evaluation)));
    const missing = groups.filter((_group, index) => !current.has(wanted[index] ?? -1));
    if (membership !== 'inclusive') {
      return missing.length > 0
        ? [{ message: `join ${missing.join(', ')}`, options: ['-a', '-G', missing.join()] }]
        : [];
    }
    if (missing.length === 0 && current.size === new Set(wanted).size) return [];
    return [{ message: `groups -> ${groups.join(', ') || 'none'}`, options: ['-G', groups.join()] }];
  }

  async #syncShadow(evaluation: Evaluation): Promise<void> {
    const { password, expiry } = this.#attributes;
    const name = this.identity;
    if (password === undefined && expiry === undefined) return;
    requireRoot(`read the password or expiry of ${name}`);
    const shadow = (await lookUp(this.#context, 'shadow', name)) ?? [];
    const days = expiry === undefined || expiry === 'absent' ? '' : String(Date.parse(expiry) / DAY);
    if (expiry !== undefined && days !== shadow[7]) {
      await changeAccount(this.#context, evaluation, `expiry -> ${expiry}`, ['chage', '-E', days || '-1', name]);
    }
    if (password !== undefined && password !== shadow[1]) {
      // The password goes in a variable, since any user on the machine can read a command's arguments.
      const command = 'printf "%s\\n" "$ENTRY" | chpasswd -e';
      await changeAccount(this.#context, evaluation, 'set password', command, { ENTRY: `${name}:${password}` });
    }
  }
}

export const user: ResourceType<Attributes> = { prepare: (declared, context) => new User(declared, context) };
