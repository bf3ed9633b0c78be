import { expect, test, vi } from 'vitest';
import { compileManifest } from '../../src/formats/puppet/compile.ts';

// The real interruption, but sooner.
vi.mock('node:vm', async (original) => {
  const vm = await original();
  const runInThisContext = (code, options) =>
    vm.runInThisContext(code, { ...options, timeout: options.timeout / 1000 });
  return { ...vm, runInThisContext };
});

test.for([
  ['a regular expression that backtracks', '("a" * 60 + "!") =~ /^(a+)+$/'],
  ['a loop over a huge string', 's = "a" * 1000000; 900000.times { s.size }'],
])('%s is stopped', ([, ruby]) => {
  const compile = () => compileManifest({ code: `inline_template('<% ${ruby} %>')` }, { modulepath: [], log() {} });
  expect(compile).toThrow('the limit of 120 seconds of compiling');
});
