import { syncBuiltinESMExports } from 'node:module';
import vm from 'node:vm';
import { expect, onTestFinished, test } from 'vitest';
import { compileManifest } from '../../src/formats/puppet/compile.ts';

/** The real interruption, but a thousand times sooner. */
function hastenTimeLimit() {
  const { runInThisContext } = vm;
  vm.runInThisContext = (code, options) => runInThisContext(code, { ...options, timeout: options.timeout / 1000 });
  syncBuiltinESMExports();
  onTestFinished(() => {
    vm.runInThisContext = runInThisContext;
    syncBuiltinESMExports();
  });
}

test.for([
  ['a regular expression that backtracks', '("a" * 60 + "!") =~ /^(a+)+$/'],
  ['a loop over a huge string', 's = "a" * 1000000; 900000.times { s.size }'],
])('%s is stopped', ([, ruby]) => {
  hastenTimeLimit();
  const compile = () => compileManifest({ code: `inline_template('<% ${ruby} %>')` }, { modulepath: [], log() {} });
  expect(compile).toThrow('the limit of 120 seconds of compiling');
});
