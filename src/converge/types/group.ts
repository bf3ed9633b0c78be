import { addAccount, changeAccount, checkAccountName, lookUp } from '../os/accounts.ts';
import type { AttributesOf } from '../resource/attributes.ts';
import type { ResourceType } from '../resource/resource-type.ts';

/** The name of each group in the catalog that has a `gid`, by that number. */
export class GroupNames extends Map<string, string> {}

export const group: ResourceType<AttributesOf<'group'>> = {
  prepare({ title, attributes }, context) {
    const { name = title, gid, system, allowdupe } = attributes;
    // Puppet does not create a group that has no properties.
    const { ensure = gid !== undefined || context.unit ? 'present' : undefined } = attributes;
    checkAccountName(name);
    if (gid !== undefined) context.shared(GroupNames).set(String(gid), name);
    const idOptions = gid === undefined ? [] : ['-g', String(gid), ...(allowdupe ? ['-o'] : [])];
    return {
      identity: name,
      async sync(evaluation) {
        const entry = await lookUp(context, 'group', name);
        evaluation.found = entry ? { ensure: 'present', gid: Number(entry[2]) } : { ensure: 'absent' };
        if (ensure === 'absent') {
          if (entry) await changeAccount(context, evaluation, 'remove', ['groupdel', name]);
          return;
        }
        if (!entry && ensure)
          await addAccount(context, evaluation, ['groupadd', ...idOptions, ...(system ? ['-r'] : []), name]);
        const current = (await lookUp(context, 'group', name))?.[2];
        if (current !== undefined && gid !== undefined && Number(current) !== gid) {
          await changeAccount(context, evaluation, `gid ${current} -> ${gid}`, ['groupmod', ...idOptions, name]);
        }
      },
    };
  },
};
