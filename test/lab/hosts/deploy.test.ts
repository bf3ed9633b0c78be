import { execFileSync } from 'node:child_process';
import { createHash } from 'node:crypto';
import { readFileSync, statSync } from 'node:fs';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { blueprint, server } from '../../deploy/support.ts';
import { ROOT } from '../../support/billet.ts';
import { httpText, newHome } from '../../support/home.ts';
import { makeNoisy, newHosts, tracesOn } from './support.ts';

const SHOP = join(ROOT, 'examples/shop/blueprint.yaml');

test('the shop runs across four hosts, one of which has no Node, and leaves nothing of billet', async () => {
  const { hosts, location } = await newHosts({ node: false }, {}, {}, {});
  const home = newHome();
  await home.ok('deploy', SHOP, '--location', location('admin'));
  const units = await home.units();
  expect(new Set(Object.values(units).map(({ address }) => address))).toEqual(
    new Set(hosts.map((host) => host.address)),
  );
  // The application itself runs on the Node that was sent, as its own user.
  expect(units['app/0'].address).toBe(hosts[0].address);
  const answers = [];
  for (const visit of [1, 2, 3, 4]) {
    answers.push(await httpText(units['front/0']));
    expect(answers.at(-1)).toMatch(new RegExp(`^Visit ${visit}, `));
  }
  expect(new Set(answers.map((answer) => /app\/\d/.exec(answer)[0]))).toEqual(new Set(['app/0', 'app/1']));
  for (const host of hosts) expect(await host.run('ss -Htn state established sport = :22 | wc -l')).toBe('1\n');

  const sent = () =>
    hosts[0].run('stat -c "%i %Y" /var/lib/billet/runtimes/*/bin/node /var/lib/billet/machines/*/agent/*.cjs');
  const before = await sent();
  await home.ok('controller', 'stop');
  await home.ok('deploy', SHOP);
  expect([await home.units(), await sent()]).toEqual([units, before]);

  expect((await home.ok('ssh', 'db/0', '--', 'sh', '-c', 'echo "$(id -un) $PWD $0"', "it's $HOME")).stdout).toBe(
    `root ${units['db/0'].dir} it's $HOME\n`,
  );
  expect(await home.json('audit')).toEqual([]);
  await home.ok('destroy', 'shop', '--yes', '--delete-data');
  for (const host of hosts) await expect.poll(() => tracesOn(host)).toEqual([]);
});

test('it works as root, with sudo and with neither, through noisy logins, an alias and a jump host', async () => {
  const { network, hosts } = await newHosts({}, {}, { node: false });
  const [a, b, c] = hosts;
  const alias = `inner-${c.address}`;
  await Promise.all(hosts.map(makeNoisy));
  await b.run('ip address add 192.0.2.7/32 dev eth0');
  await c.run(`usermod -m -d "$1" plain`, "/home/it's $a é");
  execFileSync('ssh', ['-q', '-oStrictHostKeyChecking=accept-new', a.address, 'true'], { stdio: 'ignore' });
  network.configureSsh(`Host ${alias}
    HostName ${c.address}
    User plain
    ProxyJump ${a.address}
    RequestTTY force
    RemoteCommand tmux
    UserKnownHostsFile ${network.knownHosts}`);
  const identity = 'my "key" 100%';
  const location = {
    type: 'ssh',
    hosts: [
      a.address,
      { address: b.address, user: 'admin', 'private-address': '192.0.2.7' },
      { address: alias, identity },
    ],
  };
  const home = newHome(blueprint({ web: server({ units: 3 }) }, { location }));
  execFileSync('cp', ['-p', network.identity, join(home.directory, identity)]);
  await home.ok('deploy', 'app.yaml');

  const units = await home.units();
  expect(Object.values(units).map(({ address }) => address)).toEqual([a.address, '192.0.2.7', c.address]);
  expect(await httpText(units['web/2'])).toBe('web/2');
  expect(units['web/2'].dir).toContain("/home/it's $a é/.billet/");
  const { stdout } = await home.ok('exec', 'web', '--', 'id', '-un');
  expect(stdout.trim().split('\n').sort()).toEqual(['web/0 | root', 'web/1 | root', 'web/2 | plain']);
  await home.ok('destroy', 'app', '--yes');
  for (const host of hosts) await expect.poll(() => tracesOn(host)).toEqual([]);
});

test("a host that neither its own Node nor the controller's will do for gets the runtime that the location names", async () => {
  const { network, hosts } = await newHosts({ node: false });
  await hosts[0].run(`
    printf '#!/bin/sh\\necho v18.19.0\\n' >/usr/bin/node
    printf '#!/bin/sh\\n[ "$1" = -m ] && echo riscv64 || exec /usr/bin/uname "$@"\\n' >/usr/local/bin/uname
    chmod +x /usr/bin/node /usr/local/bin/uname`);
  const home = newHome({ 'node-v20/bin/node': '#!/bin/sh\nexec /share/node "$@"\n' });
  execFileSync('cp', [process.execPath, join(network.share, 'node')]);
  const archive = execFileSync('tar', ['-cz', '-C', home.directory, 'node-v20']);
  let downloads = 0;
  const mirror = createServer((_request, response) => response.end(archive, () => downloads++));
  await new Promise((resolve) => mirror.listen(0, '127.0.0.1', resolve));
  onTestFinished(() => mirror.close());
  const deploy = (runtime) => {
    home.write(blueprint({ web: {} }, { location: { type: 'ssh', hosts: [hosts[0].address], runtime } }));
    return home.run('deploy', 'app.yaml');
  };
  const sha256 = (bytes) => createHash('sha256').update(bytes).digest('hex');

  expect((await deploy()).stderr).toMatch(
    new RegExp(`${hosts[0].address}.*no Node 20.15 or later.*not riscv64.*name a "runtime"`),
  );
  const broken = '#!/bin/sh\necho "version GLIBC_2.99 not found" >&2; exit 1\n';
  home.write({ broken });
  expect((await deploy({ source: 'broken', sha256: sha256('other') })).stderr).toContain(
    `its sha256 is ${sha256(broken)}`,
  );
  expect((await deploy({ source: 'broken', sha256: sha256(broken) })).stderr).toContain(
    'does not run there: version GLIBC_2.99',
  );
  const source = `http://127.0.0.1:${mirror.address().port}/node.tar.gz`;
  expect(await deploy({ source, sha256: sha256(archive) })).toMatchObject({ code: 0 });
  expect(downloads).toBe(1);
});

test('a file is sent once, and not again when something else changes', async () => {
  const { hosts, location } = await newHosts({});
  const size = 20 << 20;
  const files = (note) =>
    blueprint({
      web: {
        resources: [
          { file: 'big', source: 'big' },
          { file: 'note', content: note },
        ],
      },
    });
  const home = newHome({ ...files('one'), big: Buffer.alloc(size, 'billet') });
  const received = () => Number(readFileSync(hosts[0].path('/sys/class/net/eth0/statistics/rx_bytes')));
  await home.ok('deploy', 'app.yaml', '--location', location());
  const first = received();
  home.write(files('two'));
  await home.ok('controller', 'stop');
  await home.ok('deploy', 'app.yaml');
  const { dir } = await home.unit('web/0');
  expect(statSync(hosts[0].path(`${dir}/big`)).size).toBe(size);
  expect(readFileSync(hosts[0].path(`${dir}/note`), 'utf8')).toBe('two');
  expect(first).toBeGreaterThan(size);
  expect(received() - first).toBeLessThan(100_000);
});
