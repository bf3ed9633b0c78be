// Runs the built command many times in one process, for runner.ts: node runner.cjs END [UID GID]
// Each run evaluates the program's modules afresh, so only their compiled code is carried from one run to the next.
// A run ends when Node would have exited. Then END and the exit code are written to both output streams.
const fs = require('node:fs');
const { createRequire } = require('node:module');
const { dirname } = require('node:path');
const { compileFunction } = require('node:vm');

const [node, , end, uid, gid] = process.argv;
// The user changes here and not at the start, since this file may be in a directory that only root can enter.
if (uid) {
  process.setgroups([]);
  process.setgid(Number(gid));
  process.setuid(Number(uid));
}
const umask = process.umask();
const compiled = new Map();

function compile(filename) {
  const parameters = ['module', 'exports', 'require', '__filename', '__dirname'];
  if (!compiled.has(filename)) {
    const text = fs.readFileSync(filename, 'utf8').replace(/^#!/, '//');
    compiled.set(filename, compileFunction(text, parameters, { filename }));
  }
  return compiled.get(filename);
}

/** Node's `require`, but the program's own files are cached in `modules`, which lasts for one run. */
function load(filename, modules) {
  if (!modules.has(filename)) {
    const module = { exports: {} };
    const native = createRequire(filename);
    const require = (name) => (name.startsWith('.') ? load(native.resolve(name), modules) : native(name));
    modules.set(filename, module);
    compile(filename)(module, module.exports, require, filename, dirname(filename));
  }
  return modules.get(filename).exports;
}

/** Gives a function that removes the listeners that have been added to `emitter` since this call. */
function listenersRestorer(emitter) {
  const kept = new Set(emitter.eventNames().flatMap((event) => emitter.listeners(event)));
  return () => {
    for (const event of emitter.eventNames()) {
      for (const listener of emitter.listeners(event)) if (!kept.has(listener)) emitter.off(event, listener);
    }
  };
}

// A lock is a link that names its holder, and lasts as long as that process. So the end of a run removes the run's locks.
const locks = [];
const { symlinkSync } = fs;
fs.symlinkSync = (target, path, ...rest) => {
  symlinkSync(target, path, ...rest);
  if (String(target).startsWith(`${process.pid}:`)) locks.push(path);
};

process.on('disconnect', () => process.exit());
process.on('message', ({ program, args, cwd, env }) => {
  for (const name of Object.keys(process.env)) delete process.env[name];
  Object.assign(process.env, env);
  process.argv = [node, program, ...args];
  process.chdir(cwd);

  const restorers = [process, process.stdout, process.stderr].map(listenersRestorer);
  process.channel.unref();
  process.once('beforeExit', () => {
    const code = process.exitCode ?? 0;
    for (const restore of restorers) restore();
    for (const path of locks.splice(0)) fs.rmSync(path, { force: true });
    process.exitCode = undefined;
    process.umask(umask);
    process.chdir('/');
    process.channel.ref();
    for (const stream of [process.stdout, process.stderr]) stream.write(`${end}${code}\n`);
  });
  load(program, new Map());
});
