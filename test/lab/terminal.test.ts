import { execFileSync } from 'node:child_process';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { blueprint, gate } from '../deploy/support.ts';
import { BILLET } from '../support/billet.ts';
import { newHome } from '../support/home.ts';

test('on a terminal, deploy redraws a line for each machine and unit, and destroy asks first', async () => {
  const home = newHome();
  home.write(blueprint({ web: { units: 2, resources: [{ exec: 'wait', command: gate(home) }] } }));
  const env = { PATH: process.env.PATH, BILLET_HOME: home.path, BILLET, LANG: 'C.UTF-8', PS1: '$ ' };
  const tmux = (...args) =>
    execFileSync('tmux', ['-u', '-S', join(home.directory, 'tmux'), ...args], { env, encoding: 'utf8' });
  const screen = () => tmux('capture-pane', '-p');
  const type = (line) => tmux('send-keys', line, 'Enter');
  tmux('new-session', '-d', '-x', '100', '-y', '40', '-c', home.directory, 'sh');
  onTestFinished(() => tmux('kill-server'));

  type('"$BILLET" deploy app.yaml');
  await expect
    .poll(screen)
    .toMatch(
      /✓ machine 0 .* running\n✓ machine 1 .* running\n. unit web\/0 .* exec wait\n. unit web\/1 .* exec wait\n/,
    );
  home.write({ open: '' });
  await expect.poll(screen).toContain('app on local: ready');
  expect(screen().match(/unit web\/0.*/g)).toEqual([expect.stringMatching(/ready$/)]);

  for (const [answer, outcome] of [
    ['n', 'nothing was changed'],
    ['y', 'Destroyed app.'],
  ]) {
    type('clear; "$BILLET" destroy app');
    await expect.poll(screen).toMatch(/units web\/0, web\/1;.*Go ahead\? \[y\/N\]\s*$/s);
    type(answer);
    await expect.poll(screen).toContain(outcome);
  }
});
