// `billet deploy` beside Ansible with Mitogen, on real sshd hosts in the sealed lab, and what a large file costs.
// BILLET_BENCH_KEX names another key exchange for both tools than OpenSSH's default.
// BILLET_BENCH_HOSTS, _ROUNDS and _MEGABYTES make it smaller. The goals are for the full size.
import assert from 'node:assert/strict';
import { randomBytes } from 'node:crypto';
import fs from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { newNetwork } from '../test/lab/hosts/network.mjs';
import { BILLET, median, report, timed } from './measure.mjs';
import { isSealed, moveToLab } from './sealed.mjs';

const packages = fs.readFileSync(new URL('../test/lab/hosts/hosts.packages', import.meta.url), 'utf8');
moveToLab(['time', 'ansible-core', 'ansible-mitogen', ...packages.trim().split('\n')]);
if (!isSealed) {
  console.log('  skipped: its hosts need root');
  process.exit(0);
}

const HOSTS = Number(process.env.BILLET_BENCH_HOSTS ?? 20);
const MEGABYTES = Number(process.env.BILLET_BENCH_MEGABYTES ?? 500);
const ROUNDS = Number(process.env.BILLET_BENCH_ROUNDS ?? 3);

const range = (length) => Array.from({ length }, (_, index) => index);
const work = fs.mkdtempSync(join(tmpdir(), 'billet-bench-'));
const env = { PATH: '/usr/bin:/bin', HOME: work, LANG: 'C.UTF-8', BILLET_HOME: join(work, 'home') };
const write = (name, content) =>
  fs.writeFileSync(join(work, name), typeof content === 'string' ? content : JSON.stringify(content));

/** Of the whole lab: the tool, sshd and all that runs on the hosts. */
function cpuTime() {
  return /usage_usec (\d+)/.exec(fs.readFileSync(join(process.env.BILLET_LAB_CGROUP, 'cpu.stat')))[1] / 1000;
}

function run(...argv) {
  const before = cpuTime();
  const result = timed(argv, { cwd: work, env, stdio: ['ignore', 'pipe', 'pipe'] });
  assert.equal(result.status, 0, `${argv.join(' ')}\n${result.stdout}${result.stderr}`);
  return { ...result, cpu: cpuTime() - before };
}
const billet = (...args) => run(process.execPath, BILLET, ...args);

/** 100 resources: 5 directories, 80 files, 10 links and 5 commands that run once. Only the first file has a version. */
function workload(root, version) {
  const directories = range(5).map((n) => `${root}/d${n}`);
  return {
    directories,
    files: directories.flatMap((directory, n) =>
      range(16).map((i) => ({
        path: `${directory}/f${i}`,
        content: n + i === 0 ? `version ${version}` : `setting ${n} is ${i}`,
      })),
    ),
    links: directories.flatMap((directory) =>
      range(2).map((i) => ({ path: `${directory}/l${i}`, target: `${directory}/f${i}` })),
    ),
    commands: directories.map((directory) => ({
      command: `echo ran >>${directory}/trace`,
      creates: `${directory}/trace`,
    })),
  };
}

function verify({ files, links, commands }) {
  for (const host of hosts) {
    for (const { path, content } of files) {
      assert.equal(fs.readFileSync(host.path(path), 'utf8'), content);
      assert.equal(fs.statSync(host.path(path)).mode & 0o777, 0o640);
    }
    for (const { path, target } of links) assert.equal(fs.readlinkSync(host.path(path)), target);
    for (const { creates } of commands) assert.equal(fs.readFileSync(host.path(creates), 'utf8'), 'ran\n');
  }
}

function withBillet({ directories, files, links, commands }) {
  const resources = [
    ...directories.map((file) => ({ file, ensure: 'directory', mode: '0755' })),
    ...files.map(({ path, content }) => ({ file: path, content, mode: '0640' })),
    ...links.map(({ path, target }) => ({ file: path, ensure: 'link', target })),
    ...commands.map(({ command, creates }) => ({ exec: command, creates })),
  ];
  const location = `ssh:root@${hosts.map(({ address }) => address).join(',')}`;
  write('site.yaml', {
    name: 'site',
    location,
    applications: { site: { units: HOSTS, rollout: { batch: HOSTS }, resources } },
  });
  return billet('deploy', 'site.yaml');
}

/** Five tasks that loop, which cost Ansible far less than the hundred of `taskEach`. */
function inLoops({ directories, files: [first, ...files], links, commands }) {
  const copy = { dest: '{{ item.path }}', content: '{{ item.content }}', mode: '0640' };
  return [
    { file: { path: '{{ item }}', state: 'directory', mode: '0755' }, loop: directories },
    { copy, loop: [first], tags: 'version' },
    { copy, loop: files },
    { file: { path: '{{ item.path }}', src: '{{ item.target }}', state: 'link' }, loop: links },
    { shell: { cmd: '{{ item.command }}', creates: '{{ item.creates }}' }, loop: commands },
  ];
}

function taskEach({ directories, files, links, commands }) {
  return [
    ...directories.map((path) => ({ file: { path, state: 'directory', mode: '0755' } })),
    ...files.map(({ path, content }) => ({ copy: { dest: path, content, mode: '0640' } })),
    ...links.map(({ path, target }) => ({ file: { path, src: target, state: 'link' } })),
    ...commands.map(({ command, creates }) => ({ shell: { cmd: command, creates } })),
  ];
}

function withAnsible(tasks, ...flags) {
  write('playbook.yaml', [{ hosts: 'all', gather_facts: false, tasks }]);
  return run('ansible-playbook', 'playbook.yaml', ...flags);
}

/** Each round starts with no connection, no agent and no controller. */
function compare() {
  write('inventory', hosts.map(({ address }) => `${address} ansible_python_interpreter=/usr/bin/python3\n`).join(''));
  write(
    'ansible.cfg',
    `[defaults]
inventory = inventory
strategy = mitogen_free
forks = ${HOSTS}
timeout = 120
[ssh_connection]
pipelining = true
`,
  );
  const tools = {
    billet: withBillet,
    tasks: (wanted) => withAnsible(taskEach(wanted)),
    loops: (wanted, ...flags) => withAnsible(inLoops(wanted), ...flags),
  };
  const times = [];
  for (const round of range(ROUNDS)) {
    for (const [tool, deploy] of Object.entries(tools)) {
      const step = (name, version, ...flags) => {
        const wanted = workload(`/srv/${tool}-${round}`, version);
        times.push({ tool, name, ...deploy(wanted, ...flags) });
        verify(wanted);
      };
      for (const host of hosts) fs.mkdirSync(host.path(`/srv/${tool}-${round}`));
      step('first', 1);
      if (tool !== 'tasks') step('change', 2);
      if (tool === 'loops') step('tagged', 3, '--tags', 'version');
      if (tool !== 'billet') continue;
      billet('destroy', 'site', '--yes');
      billet('controller', 'stop');
    }
  }

  const seconds = (tool, name, kind = 'ms') =>
    median(times.filter((time) => time.tool === tool && time.name === name).map((time) => time[kind])) / 1000;
  const playbooks = { tasks: 'a task for each resource', loops: 'in five loops' };
  for (const [name, what, atLeast, peers] of [
    ['first', 'first deploy', 10, ['tasks', 'loops']],
    ['change', 'one file changed', 30, ['loops']],
  ]) {
    report(`${what}, ${HOSTS} hosts x 100 resources: billet`, seconds('billet', name), 's');
    report('    CPU time', seconds('billet', name, 'cpu'), 's');
    for (const peer of peers) {
      report(`  Ansible with Mitogen, ${playbooks[peer]}`, seconds(peer, name), 's');
      report('    CPU time', seconds(peer, name, 'cpu'), 's');
      report('    billet is faster by', seconds(peer, name) / seconds('billet', name), 'times', { atLeast });
    }
  }
  report('one file changed, and Ansible told by --tags which task', seconds('loops', 'tagged'), 's');
}

function sendLargeFile([host]) {
  for (const _ of range(MEGABYTES)) fs.appendFileSync(join(work, 'artifact'), randomBytes(1e6));
  const received = () => Number(fs.readFileSync(host.path('/sys/class/net/eth0/statistics/rx_bytes')));
  const peak = (path) => Number(/VmHWM:\s*(\d+)/.exec(fs.readFileSync(path, 'utf8'))[1]) / 1024;
  const deploy = (note) => {
    const resources = [
      { file: 'artifact', source: 'artifact' },
      { file: 'note', content: note },
    ];
    write('large.yaml', {
      name: 'large',
      location: `ssh:root@${host.address}`,
      applications: { large: { resources } },
    });
    const before = received();
    const { ms } = run('/usr/bin/time', '-f', '%M', '-o', 'peak', process.execPath, BILLET, 'deploy', 'large.yaml');
    return { ms, sent: received() - before, memory: Number(fs.readFileSync(join(work, 'peak'))) / 1024 };
  };
  const [first, second] = [deploy('one'), deploy('two')];
  const { machines, applications } = JSON.parse(billet('status', '--json').stdout);
  run('cmp', 'artifact', host.path(`${applications.large.units['large/0'].dir}/artifact`));
  const controller = JSON.parse(billet('controller', 'status', '--json').stdout).pid;

  report(`a ${MEGABYTES} MB file to one host`, first.ms / 1000, 's');
  report('  peak memory of the command', first.memory, 'MiB');
  report('  of the controller', peak(`/proc/${controller}/status`), 'MiB');
  report('  of the agent', peak(host.path(`/proc/${machines[0].agent.pid}/status`)), 'MiB');
  report('  another deploy, with that file unchanged', second.ms / 1000, 's');
  report('  sends', second.sent / 1000, 'kB');
}

const network = await newNetwork();
const hosts = await Promise.all(range(HOSTS).map(() => network.add()));
const keys = hosts.map((host) => `${host.address} ${fs.readFileSync(host.path('/etc/ssh/ssh_host_ed25519_key.pub'))}`);
fs.writeFileSync(network.knownHosts, keys.join(''));
if (process.env.BILLET_BENCH_KEX) network.configureSsh(`KexAlgorithms ${process.env.BILLET_BENCH_KEX}`);
compare();
sendLargeFile(hosts);
await network.close();
