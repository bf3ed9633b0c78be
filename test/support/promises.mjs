// A reporter for `npm test`. It fails a whole run unless, for each promise in the manual, a test of that name has passed.
import { readFileSync } from 'node:fs';

const PAGE = new URL('../../docs/architecture.md', import.meta.url);

/** The first column of the table under the heading "Five promises", in lower case. */
export function promisesIn(page = readFileSync(PAGE, 'utf8')) {
  const [, section = ''] = /^## Five promises$(.*?)(?:^## |$(?!\n))/ms.exec(page) ?? [];
  return [...section.matchAll(/^\| ([^|]+) \|/gm)].slice(2).map(([, promise]) => promise.toLowerCase());
}

export default class PromisesReporter {
  onInit(vitest) {
    this.vitest = vitest;
  }

  async onTestRunEnd(modules) {
    const { testFiles } = await this.vitest.getProjectByName('default').globTestFiles();
    if (modules.length < testFiles.length || this.vitest.config.testNamePattern) return;
    const passed = modules.flatMap(({ children }) => [...children.allTests('passed')].map(({ fullName }) => fullName));
    for (const promise of promisesIn()) {
      if (passed.some((name) => name.startsWith(promise))) continue;
      console.error(`docs/architecture.md promises that ${promise}, but no test of that name has passed.`);
      process.exitCode = 1;
    }
  }
}
