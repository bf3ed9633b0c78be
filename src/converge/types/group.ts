import { addAccount, changeAccount, checkAccountName, lookUp } from '../os/accounts.ts';
import type { AttributesOf } from '../resource/attributes.ts';
import type { ResourceType } from '../resource/resource-type.ts';

export const group: ResourceType<AttributesOf<'group'>> = {
  prepare({ title, attributes }, host) {
    const { name = title, gid, system, allowdupe } = attributes;
    // In Puppet, a group of which nothing is asked is not made.
    const { ensure = gid !== undefined || host.unit ? 'present' : undefined } = attributes;
    checkAccountName(name);
    if (gid !== undefined) host.groupNames.set(String(gid), name);
    const idOptions = gid === undefined ? [] : ['-g', String(gid), ...(allowdupe ? ['-o'] : [])];
    return {
      identity: name,
      async sync(visit) {
        const entry = await lookUp(host, 'group', name);
        visit.found = entry ? { ensure: 'present', gid: Number(entry[2]) } : { ensure: 'absent' };
        if (ensure === 'absent') {
          if (entry) await changeAccount(host, visit, 'remove', ['groupdel', name]);
          return;
        }
        if (!entry && ensure)
          await addAccount(host, visit, ['groupadd', ...idOptions, ...(system ? ['-r'] : []), name]);
        const current = (await lookUp(host, 'group', name))?.[2];
        if (current !== undefined && gid !== undefined && Number(current) !== gid) {
          await changeAccount(host, visit, `gid ${current} -> ${gid}`, ['groupmod', ...idOptions, name]);
        }
      },
    };
  },
};
