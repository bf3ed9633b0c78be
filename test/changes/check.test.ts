import { rmSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { blueprint, gate, readIn } from '../deploy/support.ts';
import { kill, newHome } from '../support/home.ts';
import { journal } from './support.ts';

test('a failed check fails the deploy and leaves the service alone, even if the agent dies before it', async () => {
  const home = newHome({ open: '' });
  const log = journal(home);
  const release = (content, resources = []) => {
    const web = {
      env: { KEY: '{{ inputs.key }}' },
      resources: [{ file: 'conf', content, notify: 'service' }, ...resources],
      hooks: { 'pre-start': log.note('start'), 'pre-stop': log.note('stop'), 'post-stop': log.note('stopped') },
      service: {
        start: 'echo up; exec sleep 1000',
        ready: { log: 'up' },
        check: 'if grep -q bad conf; then echo "$KEY is no good"; exit 1; fi',
      },
    };
    home.write(blueprint({ web }, { inputs: { key: { secret: true, generate: true } } }));
  };
  release('good');
  await home.ok('deploy', 'app.yaml');
  const before = await home.unit('web/0');

  rmSync(join(home.directory, 'open'));
  release('bad', [{ exec: 'wait', command: gate(home) }]);
  const deploy = home.launch('deploy', 'app.yaml');
  await expect.poll(() => readIn(before, 'conf')).toBe('bad');
  await kill((await home.status()).machines[0].agent.pid);
  home.write({ open: '' });
  const { code, stderr } = await deploy.done;
  expect(code).toBe(1);
  expect(stderr).toContain('check service: it exited with status 1');
  expect(stderr).toMatch(/\W is no good/);
  expect(await home.unit('web/0')).toMatchObject({ state: 'ready', revision: 1, pid: before.pid });
  expect([readIn(before, 'conf'), log.take()]).toEqual(['good', ['web/0 start']]);
});
