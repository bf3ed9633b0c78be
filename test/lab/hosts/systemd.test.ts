import { execFileSync } from 'node:child_process';
import { mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { blueprint, pidsOf, server } from '../../deploy/support.ts';
import { billet, ROOT } from '../../support/billet.ts';
import { httpText, newHome } from '../../support/home.ts';
import { newHosts, tracesOn } from './support.ts';

const SLOWLY = { interval: 500 };

/** An installed billet in `directory`, which takes itself for a later build than this one. Gives its program. */
function installLater(directory, id) {
  mkdirSync(join(directory, 'node_modules'), { recursive: true });
  execFileSync('cp', ['-r', join(ROOT, 'dist'), directory]);
  const libraries = ['libsql', '@libsql', '@neon-rs', 'detect-libc'].map((name) => join(ROOT, 'node_modules', name));
  execFileSync('cp', ['-rL', ...libraries, join(directory, 'node_modules')]);
  const path = join(directory, 'dist/build.json');
  writeFileSync(path, JSON.stringify({ ...JSON.parse(readFileSync(path, 'utf8')), id, builtAt: Date.now() }));
  return join(directory, 'dist/billet.cjs');
}

/** Has the user's own systemd start at boot, which is logind's job on a whole system. */
function linger(host, user) {
  return host.run(
    `uid=$(id -u "$1")
    mkdir -p /var/lib/systemd/linger /etc/systemd/system/user@.service.d
    touch "/var/lib/systemd/linger/$1"
    printf '[Service]\\nPAMName=\\nEnvironment=XDG_RUNTIME_DIR=/run/user/%%i\\n' >/etc/systemd/system/user@.service.d/lab.conf
    printf '[Service]\\nType=oneshot\\nRemainAfterExit=yes\\nExecStart=install -d -o %%i /run/user/%%i\\n' >/etc/systemd/system/user-runtime-dir@.service
    systemctl add-wants multi-user.target "user@$uid.service" 2>&1
    systemctl start "user@$uid.service"`,
    user,
  );
}

test('an agent under systemd is restarted and upgraded without its services, and brings them back at boot', async () => {
  const { hosts } = await newHosts({ systemd: true, node: false }, { systemd: true });
  await linger(hosts[1], 'plain');
  const location = `ssh:admin@${hosts[0].address},plain@${hosts[1].address}`;
  const home = newHome(blueprint({ web: server({ units: 2 }) }, { location }));
  await home.ok('deploy', 'app.yaml');
  const units = await home.units();
  const agentPid = async () => (await home.status()).machines[0].agent.pid;
  const unit = `billet-agent-${(await home.status()).machines[0].instance}`;
  const mainPid = async () => Number(await hosts[0].run('systemctl show -P MainPID "$1"', unit));
  expect(await mainPid()).toBe(await agentPid());
  expect(await hosts[0].run(`cat /proc/${units['web/0'].pid}/cgroup`)).toContain(`/${unit}.service/`);

  const later = installLater(join(home.directory, 'later'), 'abcdef');
  for (const disturb of [
    () => hosts[0].run('systemctl restart "$1"', unit),
    () => hosts[0].run('systemctl kill --kill-whom=main -s KILL "$1"', unit),
    () => billet(['status'], { program: later, env: { BILLET_HOME: home.path } }),
  ]) {
    const before = await agentPid();
    await disturb();
    await expect.poll(agentPid, SLOWLY).not.toBe(before);
    expect(await mainPid()).toBe(await agentPid());
    await expect.poll(home.units, SLOWLY).toEqual(units);
  }
  expect(await hosts[0].run('systemctl cat "$1"', unit)).toContain('agent-abcdef.cjs');
  await expect.poll(() => hosts[1].run('cat /home/plain/.config/systemd/user/*.service')).toContain('agent-abcdef.cjs');

  await home.ok('controller', 'stop');
  await Promise.all(hosts.map((host) => host.reboot()));
  for (const [name, status] of Object.entries(units)) await expect.poll(() => httpText(status), SLOWLY).toBe(name);

  await home.ok('destroy', 'app', '--yes');
  for (const host of hosts) await expect.poll(() => tracesOn(host)).toEqual([]);
  expect(await hosts[0].run("systemctl list-units --all --no-legend 'billet*'")).toBe('');
});

test('an enabled controller starts at boot, through upgrades, until it is disabled', async () => {
  const { network, hosts } = await newHosts({ systemd: true });
  const [host] = hosts;
  for (const id of ['aaaa', 'bbbb']) installLater(join(network.share, id), id);
  writeFileSync(join(network.share, 'app.yaml'), blueprint({ web: server() })['app.yaml']);
  const path = '/srv/my "home" $1 100%';
  const run = (id, ...args) =>
    host.run('export BILLET_HOME="$1"; shift; node "$@"', path, `/share/${id}/dist/billet.cjs`, ...args);
  const json = async (...args) => JSON.parse(await run(...args, '--json'));
  const mainPid = async () => Number(await host.run("systemctl show -P MainPID 'billet-controller-*'"));
  const units = async (id) => (await json(id, 'status')).applications.web.units;

  await run('aaaa', 'deploy', '/share/app.yaml');
  const pids = pidsOf(await units('aaaa'));
  expect((await json('aaaa', 'controller', 'enable')).pid).toBe(await mainPid());
  expect((await json('bbbb', 'controller', 'start')).pid).toBe(await mainPid());
  expect(pidsOf(await units('bbbb'))).toEqual(pids);
  expect(await host.run('ls /etc/systemd/system')).not.toContain('billet-agent');

  await host.reboot();
  await expect.poll(() => host.run('pgrep -af "server.cjs$" || true'), SLOWLY).toContain('node server.cjs');
  expect(await host.run('pgrep -af "controller.cjs --home"')).toContain('builds/bbbb/');

  expect(await json('bbbb', 'controller', 'disable')).toMatchObject({ running: false });
  expect(await host.run("find /etc/systemd/system -name 'billet*'")).toBe('');
  expect(await host.run('pgrep -af "server.cjs$"')).toContain('node server.cjs');

  const asPlain = (...args) =>
    host.run('exec runuser -u plain -- node /share/bbbb/dist/billet.cjs controller "$@"', ...args);
  await expect(asPlain('enable')).rejects.toThrow('loginctl enable-linger');
  await linger(host, 'plain');
  const { pid } = JSON.parse(await asPlain('enable', '--json'));
  expect(await host.run(`cat /proc/${pid}/cgroup`)).toMatch(/user@\d+\.service.*billet-controller/);
});
