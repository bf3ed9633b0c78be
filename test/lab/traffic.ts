import { setTimeout as sleep } from 'node:timers/promises';
import { expect, onTestFinished } from 'vitest';

/**
 * Has `clients` loops each call `ask` again and again, until the test ends. `ask` gives an answer, or throws.
 * Call it after `newHome`, so that it ends before the deployment does.
 */
export function steadyTraffic(ask, { clients = 1, rest = 0 } = {}) {
  let answers = [];
  const failures = [];
  let going = true;
  const loops = Array.from({ length: clients }, async (_, client) => {
    for (; going; await sleep(rest)) {
      await ask(client).then(
        (answer) => answers.push(answer),
        (error) => failures.push(`${error.message} ${error.cause?.message ?? ''}`),
      );
    }
  });
  const stop = async () => {
    going = false;
    await Promise.all(loops);
  };
  onTestFinished(stop);

  /** The next answers, more than can have been under way already. */
  async function next() {
    const from = answers.length + clients;
    await expect.poll(() => answers.length + failures.length).toBeGreaterThanOrEqual(from + clients * 4);
    return answers.slice(from);
  }
  return {
    stop,
    /** Nothing may fail from before `change` until after it. Gives the answers meanwhile, and those `after` it. */
    async through(change) {
      await next();
      answers = [];
      await change();
      const after = await next();
      expect(failures).toEqual([]);
      return { answers, after };
    },
  };
}
