// Nomad as a peer: its development agent, with the raw_exec driver. It is started only inside the sealed lab.
import assert from 'node:assert/strict';
import { spawn, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import { chownSync, copyFileSync, existsSync, mkdtempSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { fileURLToPath } from 'node:url';

const PREFIX = fileURLToPath(new URL('../node_modules/.cache/nomad', import.meta.url));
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
  const folder = mkdtempSync(join(tmpdir(), 'nomad-'));
  chownSync(folder, NOBODY.uid, NOBODY.gid);
  copyFileSync(PROGRAM, join(folder, 'nomad'));
  writeFileSync(join(folder, 'agent.hcl'), CONFIG);
  const options = { cwd: folder, env: { PATH: '/usr/bin:/bin', TMPDIR: folder, CHECKPOINT_DISABLE: '1' }, ...NOBODY };
  const agent = spawn('./nomad', ['agent', '-dev', '-config=agent.hcl'], {
    ...options,
    stdio: ['ignore', 'ignore', 'inherit'],
  });
  const nomad = (...args) => spawnSync('./nomad', args, { ...options, encoding: 'utf8' });
  for (let tries = 0; !nomad('node', 'status').stdout.includes('ready'); tries++) {
    assert.ok(tries < 200, 'Nomad did not start');
    await sleep(100);
  }
  return {
    /** Runs one task, which is restarted with no delay. */
    run(name, [command, ...args]) {
      const task = { Name: name, Driver: 'raw_exec', Config: { command, args } };
      const restart = { Attempts: 1000, Delay: 0, Interval: 3600e9, Mode: 'delay' };
      const job = { ID: name, Datacenters: ['*'], TaskGroups: [{ Name: name, RestartPolicy: restart, Tasks: [task] }] };
      writeFileSync(join(folder, 'job.json'), JSON.stringify({ Job: job }));
      const { status, stderr } = nomad('job', 'run', '-detach', '-json', 'job.json');
      assert.equal(status, 0, stderr);
    },
    async stop() {
      agent.kill('SIGINT');
      await once(agent, 'exit');
    },
  };
}
