import { errnoOf, formatProblem, isBilletError, messageOf } from '../model/errors.ts';
import { program } from './program.ts';

function printError(error: unknown): void {
  process.exitCode = 1;
  if (isBilletError(error)) {
    // A problem with a position gets no prefix, so that editors can jump to it.
    for (const problem of error.problems)
      console.error(problem.position ? formatProblem(problem) : `error: ${problem.message}`);
    for (const line of error.output) console.error(`  | ${line}`);
  } else if (errnoOf(error) === 'MODULE_NOT_FOUND') {
    // Chunks are named by their content, so an upgrade removes those of the build that started this command.
    const [reason] = messageOf(error).split('\n');
    console.error(
      `error: ${reason}; if billet has just been upgraded, run the command again, or else reinstall billet`,
    );
  } else if (errnoOf(error)?.match(/^E[A-Z]+$/)) {
    console.error(`error: ${messageOf(error)}`);
  } else {
    console.error('internal error:', error);
  }
}

// `billet logs | head` closes the pipe, which is no fault.
process.stdout.on('error', (error) => {
  if (errnoOf(error) !== 'EPIPE') printError(error);
  process.exit();
});
process.stderr.on('error', () => {});
program(process.argv[2]).parseAsync().catch(printError);
