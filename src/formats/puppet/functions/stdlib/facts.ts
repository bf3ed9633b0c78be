import { existsSync } from 'node:fs';
import { text } from '../../../../system/facts/read.ts';
import { hasSystemd } from '../../../../system/processes/systemd.ts';
import type { Val } from '../../values/value.ts';

/** The facts that stdlib works out in Ruby. */
export const STDLIB_FACTS: Record<string, () => Val> = {
  is_pe: () => false,
  package_provider: () => (existsSync('/usr/bin/apt-get') ? 'apt' : null),
  root_home: () => /^root:(?:[^:]*:){4}([^:]*)/m.exec(text('/etc/passwd'))?.[1] ?? null,
  service_provider: () => {
    if (hasSystemd()) return 'systemd';
    return existsSync('/usr/sbin/update-rc.d') ? 'debian' : 'init';
  },
};
