// Nomad as a peer: its development agent, with the raw_exec driver. It is started only inside the sealed lab.
import assert from 'node:assert/strict';
import { spawn, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import { chownSync, copyFileSync, existsSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';

const PREFIX = '/var/cache/billet-lab/nomad';
const PROGRAM = join(PREFIX, 'bin/nomad');
// As root it would leave cgroups behind on the real machine.
const NOBODY = { uid: 65_534, gid: 65_534 };

const CONFIG = `
disable_update_check = true
log_level = "ERROR"
consul {
  auto_advertise = false
  server_auto_join = false
  client_auto_join = false
}
client {
  cpu_total_compute = 100000
  options = { "fingerprint.denylist" = "env_aws,env_gce,env_azure,env_digitalocean,consul,vault", "driver.allowlist" = "raw_exec" }
}
`;

export const hasNomad = () => existsSync(PROGRAM);

/** Installs conda-forge's build, where micromamba is there to do it. */
export function installNomad() {
  if (!hasNomad())
    spawnSync('micromamba', ['create', '-q', '-y', '-p', PREFIX, '-c', 'conda-forge', 'nomad'], { stdio: 'inherit' });
}

export async function startNomad() {
  assert.equal(process.env.BILLET_LAB, 'sealed');
  const directory = mkdtempSync(join(tmpdir(), 'nomad-'));
  chownSync(directory, NOBODY.uid, NOBODY.gid);
  copyFileSync(PROGRAM, join(directory, 'nomad'));
  writeFileSync(join(directory, 'agent.hcl'), CONFIG);
  const options = {
    cwd: directory,
    env: { PATH: '/usr/bin:/bin', TMPDIR: directory, CHECKPOINT_DISABLE: '1' },
    ...NOBODY,
  };
  const startedAt = performance.now();
  const agent = spawn('./nomad', ['agent', '-dev', '-config=agent.hcl'], {
    ...options,
    stdio: ['ignore', 'ignore', 'inherit'],
  });
  const nomad = (...args) => spawnSync('./nomad', args, { ...options, encoding: 'utf8' });
  // By HTTP, since running its command line again and again would slow its start.
  const nodes = () =>
    fetch('http://127.0.0.1:4646/v1/nodes').then(
      (answer) => answer.text(),
      () => '',
    );
  for (; !(await nodes()).includes('"ready"'); await sleep(10))
    assert.ok(performance.now() - startedAt < 60_000, 'Nomad did not start');
  return {
    startedAt,
    /** Runs one job, with a group for each command. A task is restarted with no delay. */
    run(name, ...commands) {
      const restart = { Attempts: 1000, Delay: 0, Interval: 3600e9, Mode: 'delay' };
      const groups = commands.map(([command, ...args], index) => ({
        Name: `group${index}`,
        RestartPolicy: restart,
        EphemeralDisk: { SizeMB: 110 },
        Tasks: [{ Name: 'task', Driver: 'raw_exec', Config: { command, args }, Resources: { CPU: 10, MemoryMB: 10 } }],
      }));
      const job = { ID: name, Datacenters: ['*'], TaskGroups: groups };
      writeFileSync(join(directory, 'job.json'), JSON.stringify({ Job: job }));
      const { status, stderr } = nomad('job', 'run', '-detach', '-json', 'job.json');
      assert.equal(status, 0, stderr);
    },
    async stop() {
      agent.kill('SIGINT');
      await once(agent, 'exit');
      rmSync(directory, { recursive: true });
    },
  };
}
