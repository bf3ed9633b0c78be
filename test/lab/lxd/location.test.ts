// The `lxd` location, through the built command.
import { rmSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { afterEach, expect, test } from 'vitest';
import { blueprint } from '../../deploy/support.ts';
import { ROOT } from '../../support/billet.ts';
import { httpText, kill, newHome } from '../../support/home.ts';
import { sharedLxd } from './support.ts';

const lxd = sharedLxd();

afterEach(async () => {
  expect(await lxd.instances()).toEqual([]);
  expect(await lxd.profiles()).toEqual(['default']);
});

const instanceOf = async (home, unit) => (await home.status()).machines[(await home.unit(unit)).machine].instance;

test('nginx, two application units and PostgreSQL serve a request, and again after a reboot with no controller', async () => {
  const home = newHome({ 'lxd.yaml': JSON.stringify(lxd.location) });
  await home.ok('deploy', join(ROOT, 'examples/shop/blueprint.yaml'), '--location', 'lxd.yaml');
  const front = await home.unit('front/0');
  const answers = [await httpText(front), await httpText(front), await httpText(front), await httpText(front)];
  expect(answers.map((answer) => /^Visit (\d)/.exec(answer)?.[1])).toEqual(['1', '2', '3', '4']);
  expect(new Set(answers.map((answer) => /app\/\d/.exec(answer)[0]))).toEqual(new Set(['app/0', 'app/1']));
  expect((await home.ok('ssh', 'db/0', '--', 'hostname')).stdout).toBe(`${await instanceOf(home, 'db/0')}\n`);

  await home.ok('controller', 'stop');
  await lxd.lxc('stop', '--all');
  expect(await httpText(front)).toBeUndefined();
  await lxd.lxc('start', '--all');
  await expect.poll(() => httpText(front), { interval: 500 }).toMatch(/^Visit \d+/);
  expect((await home.run('controller', 'status')).stdout).not.toMatch(/pid/);

  await home.ok('destroy', 'shop', '--yes', '--delete-data');
});

const DAEMON = `
const { pid } = process;
require('http').createServer((_, response) => response.end(String(pid))).listen(8080);`;

const START = `#!/bin/sh
su - appserver -c 'setsid "$1" "$2" </dev/null >/dev/null 2>&1 &' sh "$(command -v node)" "$PWD/daemon.cjs"
# The deploy tool: it waits for the server, and exits.
until node -e "fetch('http://127.0.0.1:8080')" 2>/dev/null; do sleep 0.2; done
`;

test('under systemd, a daemon behind `su -` is the service, and the service resource drives a unit file', async () => {
  const application = (word) => ({
    user: 'root',
    ports: { http: 8080 },
    resources: [
      { user: 'appserver', ensure: 'present', home: '/', shell: '/bin/sh' },
      { file: 'daemon.cjs', content: DAEMON },
      { file: 'start.sh', content: START, mode: '0755' },
      {
        file: '/etc/systemd/system/extra.service',
        content: `[Service]\nEnvironment=WORD=${word}\nExecStart=/bin/sleep infinity\n[Install]\nWantedBy=multi-user.target\n`,
        notify: 'service:extra',
      },
      { service: 'extra', ensure: 'running', enable: true },
    ],
    service: { start: './start.sh' },
  });
  const files = (word) => blueprint({ web: application(word) }, { location: lxd.location });
  const home = newHome(files('one'));
  await home.ok('deploy', 'app.yaml');
  const name = await instanceOf(home, 'web/0');
  const inside = async (script) => (await lxd.inside(name, script)).trim();
  const first = await home.unit('web/0');
  expect(first).toMatchObject({ state: 'ready', restarts: 0, pid: Number(await httpText(first)) });
  // pam_systemd has made a session for it, outside the agent's unit.
  expect(await inside(`cat /proc/${first.pid}/loginuid /proc/${first.pid}/environ`)).toContain('XDG_SESSION_ID=');

  const extra = () =>
    inside('cat /proc/$(systemctl show --value -p MainPID extra)/environ; systemctl is-enabled extra');
  expect(await extra()).toMatch(/WORD=one.*enabled$/s);
  home.write(files('two'));
  await home.ok('deploy', 'app.yaml');
  expect(await extra()).toContain('WORD=two');

  const agent = async () => (await home.status()).machines[0].agent.pid;
  const firstAgent = await agent();
  await inside(`systemctl restart "$(ps -o unit= -p ${firstAgent})"`);
  await expect.poll(agent, { interval: 500 }).not.toBe(firstAgent);
  expect(await home.unit('web/0')).toMatchObject({ state: 'ready', restarts: 0, pid: first.pid });

  await inside(`kill -KILL ${first.pid}`);
  await expect.poll(() => home.unit('web/0'), { interval: 500 }).toMatchObject({ state: 'ready', restarts: 1 });
  expect((await home.unit('web/0')).pid).toBe(Number(await httpText(first)));

  await home.ok('stop', 'web');
  expect(await inside('pgrep -fc "daemon[.]cjs" || :')).toBe('0');
  await home.ok('destroy', 'app', '--yes');
});

async function duringCreate() {
  const home = newHome(blueprint({ web: {} }, { location: lxd.location }));
  await home.ok('list');
  const controller = await home.controllerPid();
  const deploy = home.launch('deploy', 'app.yaml');
  await expect.poll(lxd.instances).toHaveLength(1);
  return { home, controller, deploy };
}

test('a destroy during a create leaves no container', async () => {
  const { home, deploy } = await duringCreate();
  await home.ok('destroy', 'app', '--yes');
  expect((await deploy.done).code).not.toBe(0);
  expect(await home.json('list')).toEqual([]);
});

test('a controller killed during a create leaves no container', async () => {
  const { home, controller, deploy } = await duringCreate();
  deploy.child.kill('SIGKILL');
  await kill(controller);
  const [name] = await lxd.instances();
  expect((await lxd.query(`/instances/${name}`)).config).not.toHaveProperty(['user.billet.address']);
  await home.ok('destroy', 'app', '--yes');
  expect(await home.json('list')).toEqual([]);
});

test('without KVM, the refusal of a virtual machine reaches the user', async () => {
  const home = newHome(blueprint({ web: { constraints: 'virt-type=virtual-machine' } }, { location: lxd.location }));
  expect(await home.run('deploy', 'app.yaml')).toMatchObject({
    code: 1,
    stderr: expect.stringMatching(/LXD says: .*(virtual-machine|KVM)/),
  });
  await home.ok('destroy', 'app', '--yes');
});

test('a wrong image is fixed by the next deploy, and an abandoned container goes once LXD answers again', async () => {
  const home = newHome();
  const socket = join(home.directory, 'socket');
  symlinkSync(lxd.location.socket, socket);
  home.write(blueprint({ web: {} }, { location: { type: 'lxd', socket, image: 'absent' } }));
  expect((await home.run('deploy', 'app.yaml')).stderr).toContain('LXD has no image "absent"');
  home.write(blueprint({ web: {} }, { location: { ...lxd.location, socket } }));
  await home.ok('deploy', 'app.yaml');

  await home.ok('controller', 'stop');
  rmSync(socket);
  expect(await home.run('destroy', 'app', '--yes')).toMatchObject({ code: 1, stderr: expect.stringContaining(socket) });
  await home.ok('destroy', 'app', '--yes', '--force');
  expect(await lxd.instances()).toHaveLength(1);
  symlinkSync(lxd.location.socket, socket);
  await home.ok('controller', 'stop');
  await home.ok('controller', 'start');
  await expect.poll(lxd.instances, { interval: 500 }).toEqual([]);
});
