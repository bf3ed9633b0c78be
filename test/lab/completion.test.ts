import { execFileSync } from 'node:child_process';
import { symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { blueprint } from '../deploy/support.ts';
import { BILLET } from '../support/billet.ts';
import { newHome } from '../support/home.ts';

/** Each prints what its shell would offer for the line in $LINE. zsh offers nothing outside its editor, so `compadd` prints. */
const SHELLS = {
  bash: `eval "$(billet completion bash)"; eval "COMP_WORDS=($LINE'')"; COMP_CWORD=$((\${#COMP_WORDS[@]} - 1)); _billet; printf '%s\\n' "\${COMPREPLY[@]}"`,
  zsh: `eval "$(billet completion zsh)"; compadd() { print -l -- \${(P)2}; }; words=("\${(@s: :)LINE}"); CURRENT=$#words; $_comps[billet]`,
  fish: 'billet completion fish | source; complete -C "$LINE"',
};

test('each shell completes commands, flags and live names', async () => {
  const home = newHome(blueprint({ web: { units: 2 }, db: {} }));
  symlinkSync(BILLET, join(home.directory, 'billet'));
  const env = { PATH: `${home.directory}:${process.env.PATH}`, HOME: home.directory, BILLET_HOME: home.path };
  const offers = (shell, LINE) =>
    execFileSync(shell, ['-c', SHELLS[shell]], { cwd: home.directory, env: { ...env, LINE }, encoding: 'utf8' })
      .split('\n')
      .filter(Boolean)
      .sort();

  expect(offers('bash', 'billet destroy ')).toEqual([]);
  expect((await home.json('controller', 'status')).running).toBe(false);
  await home.ok('deploy', 'app.yaml');
  for (const shell of Object.keys(SHELLS)) {
    expect(offers(shell, 'billet de'), shell).toEqual(['deploy', 'destroy']);
    expect(offers(shell, 'billet token create ci --role '), shell).toEqual(['operator', 'viewer']);
    expect(offers(shell, 'billet deploy --ov'), shell).toEqual(['--overlay']);
    expect(offers(shell, 'billet remove-unit -d app db/0 w'), shell).toEqual(['web/0', 'web/1']);
  }
  expect(offers('bash', 'billet destroy ')).toEqual(['app']);
  expect(offers('bash', 'billet scale ')).toEqual(['db', 'web']);
  expect(offers('fish', 'billet deploy app')).toEqual(['app.yaml']);
});
