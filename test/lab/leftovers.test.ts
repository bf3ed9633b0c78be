import { execFileSync } from 'node:child_process';
import { expect, test } from 'vitest';
import { ROOT, scratch } from '../support/billet.ts';

const LEFTOVERS = [
  '/var/lib/billet/machines/m/agent/log',
  '/var/lib/billett1234.sh',
  '/var/lib/juju/tools/machine-billet-1/jujud',
  '/var/lib/lxd/database/local.db',
  '/etc/systemd/system/billet-agent-m.service',
  '/etc/systemd/system/multi-user.target.wants/billet-agent-m.service',
  '/root/.local/state/billet/controller/billet.db',
  '/root/.ssh/known_hosts',
  '/home/some one/.billet/claim',
];
const NEIGHBOUR = '/var/lib/neighbour/file';

/** Plants the leftovers in a throw-away copy of the machine, and runs a lab of its own on that. */
const ON_A_USED_MACHINE = `
  mkdir upper work root tmp
  mount -t overlay overlay -o lowerdir=/,upperdir=upper,workdir=work root
  for directory in proc sys dev; do mount --rbind /$directory root/$directory; done
  mkdir root/checkout root/scratch
  mount --bind "$CHECKOUT" root/checkout
  mount --bind tmp root/scratch
  touch root/node && mount --bind "$NODE" root/node
  cp look.sh look.mjs root/
  cd root && mkdir .old && pivot_root . .old && cd /
  for path; do mkdir -p "\${path%/*}" && touch "$path"; done
  useradd --system --user-group --no-create-home --home-dir /nonexistent --shell /bin/sh left-over
  echo machine; sh /look.sh "$@"
  TMPDIR=/scratch bash /checkout/test/lab/sealed.sh /node /look.mjs "$@"
  echo machine; sh /look.sh "$@"`;

test('the lab and its hosts start without what billet has left on the machine, and leave it there', () => {
  const cwd = scratch({
    'look.sh':
      'for path; do [ ! -e "$path" ] || echo "$path"; done; grep -ho ^left-over /etc/passwd /etc/group || true',
    'look.mjs': `
      import { execFileSync } from 'node:child_process';
      import { newNetwork } from '/checkout/test/lab/hosts/network.mjs';
      const paths = process.argv.slice(2);
      process.stdout.write('lab\\n' + execFileSync('sh', ['/look.sh', ...paths]));
      const network = await newNetwork();
      const host = await network.add({});
      process.stdout.write('host\\n' + (await host.run('sh /look.sh "$@"', ...paths)));
      await network.close();`,
  });
  const planted = [...LEFTOVERS, NEIGHBOUR];
  const output = execFileSync('unshare', ['--mount', 'bash', '-ec', ON_A_USED_MACHINE, 'bash', ...planted], {
    cwd,
    env: { ...process.env, CHECKOUT: ROOT, NODE: process.execPath },
    encoding: 'utf8',
  });
  const machine = ['machine', ...planted, 'left-over', 'left-over'];
  expect(output.trim().split('\n')).toEqual([...machine, 'lab', NEIGHBOUR, 'host', NEIGHBOUR, ...machine]);
});
