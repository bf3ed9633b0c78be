// `billet apply` in the test's own process, which spares a start of Node for each run.
import { afterAll, beforeAll } from 'vitest';
import { applyCommand } from '../../src/cli/commands/apply/apply-command.ts';
import { compileOptionsOf } from '../../src/cli/commands/apply/apply-input.ts';
import { converge } from '../../src/converge/converge.ts';
import { compileManifest } from '../../src/formats/puppet/compile.ts';
import { isBilletError } from '../../src/model/errors.ts';
import { billet } from './billet.ts';

/** Gives the tests of this file the umask that `billet apply` sets, under which Puppet's cases were recorded. */
export function useApplyUmask(): void {
  let before: number;
  beforeAll(() => {
    before = process.umask(0o022);
  });
  afterAll(() => void process.umask(before));
}

/** Compiles and converges the manifest that `args` name, with its state in `stateDir`. Throws what the command would print. */
export async function applyInProcess(args: string[], stateDir: string) {
  const command = applyCommand().exitOverride();
  const [path = ''] = command.parseOptions(args).operands;
  const flags = command.opts();
  const options = compileOptionsOf(flags, () => {});
  return converge(compileManifest({ path }, options), {
    stateDir,
    noop: flags.noop,
    tags: flags.tags,
    skipTags: flags.skip_tags,
    forgetRefreshes: flags.forgetRefreshes,
  });
}

/** Two ways to take a step of a recorded case, with these flags besides its own. Each gives Puppet's detailed exit code. */
export function appliers(...flags: string[]) {
  return {
    async inProcess(args: string[], home: string): Promise<number> {
      try {
        const { changed, failed } = await applyInProcess([...flags, ...args], home);
        return (changed ? 2 : 0) + (failed ? 4 : 0);
      } catch (error) {
        if (isBilletError(error)) return 1;
        throw error;
      }
    },
    async byCommand(args: string[], home: string): Promise<number> {
      return (await billet(['apply', ...flags, ...args], { env: { BILLET_HOME: home, LC_ALL: 'C.UTF-8' } })).code;
    },
  };
}
