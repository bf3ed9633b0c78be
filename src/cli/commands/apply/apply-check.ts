import { checkCatalog } from '../../../converge/converge.ts';
import { compileManifest, sourcesOf } from '../../../formats/puppet/compile.ts';
import { reportingFaults } from '../../../formats/puppet/errors.ts';
import { findUnsupported } from '../../../formats/puppet/support/check.ts';
import { BilletError, formatProblem, isBilletError, type Problem } from '../../../model/errors.ts';
import type { ApplyFlags } from './apply-flags.ts';
import { compileOptionsOf, manifestOf } from './apply-input.ts';

/** `billet apply --check-support`. It changes nothing, and runs no guard. */
export function checkSupport(path: string | undefined, flags: ApplyFlags): void {
  const manifest = manifestOf(path, flags);
  if (!manifest) throw new BilletError('invalid', 'cannot check a catalog: --check-support reads code; use --noop');
  const options = compileOptionsOf(flags, () => {});
  const unsupported = reportingFaults(() => findUnsupported(sourcesOf(manifest), options));

  // Compiling finds what reading the code cannot, such as an attribute whose value comes from data.
  let here: Problem[] = [];
  try {
    checkCatalog(compileManifest(manifest, options));
  } catch (error) {
    if (!isBilletError(error)) throw error;
    here = error.problems;
  }

  process.exitCode = unsupported.length + here.length > 0 ? 1 : 0;
  if (flags.json) {
    process.stdout.write(`${JSON.stringify({ unsupported, here }, null, 2)}\n`);
    return;
  }
  const count = `${unsupported.length} ${unsupported.length === 1 ? 'place' : 'places'}`;
  const lines = [
    ...unsupported.map(formatProblem),
    unsupported.length > 0
      ? `\nbillet cannot run the code in ${count}.`
      : 'Reading the code shows nothing that billet cannot run.',
    here.length > 0 ? "This host's catalog is refused:" : "This host's catalog can be applied.",
    ...here.map((problem) => `  ${formatProblem(problem)}`),
  ];
  process.stdout.write(`${lines.join('\n')}\n`);
}
