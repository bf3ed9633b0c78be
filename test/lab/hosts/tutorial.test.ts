import { execFile } from 'node:child_process';
import { readFileSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { expect, test } from 'vitest';
import { BILLET, ROOT } from '../../support/billet.ts';
import { newHome } from '../../support/home.ts';
import { newHosts, tracesOn } from './support.ts';

test('the tutorial works as written, and prints what it shows', async () => {
  const { network, hosts } = await newHosts({}, { node: false });
  network.configureSsh(`Host one\nHostName ${hosts[0].address}\nHost two\nHostName ${hosts[1].address}
    Host one two\nIdentityFile ${network.identity}\nUserKnownHostsFile ${network.knownHosts}`);
  const home = newHome();
  symlinkSync(BILLET, join(home.directory, 'billet'));
  const options = {
    cwd: home.directory,
    env: { PATH: `${home.directory}:${process.env.PATH}`, BILLET_HOME: home.path },
  };

  const page = readFileSync(join(ROOT, 'docs/tutorial.md'), 'utf8');
  const steps = [...page.matchAll(/```sh\n(.*?)```\s*```text\n(.*?)\n```/gs)];
  expect(steps.length).toBe(page.split('```sh').length - 1);
  for (const [, commands, shown] of steps) {
    const { stdout } = await promisify(execFile)('sh', ['-ec', `exec 2>&1\n${commands}`], options).catch((error) => {
      throw new Error(`${commands}${error.stdout}`);
    });
    for (const line of shown.split('\n')) expect(stdout).toContain(line);
  }
  for (const host of hosts) expect(await tracesOn(host)).toEqual([]);
});
