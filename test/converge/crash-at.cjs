// Preloaded: kills the process just before its CRASH_AT-th step that writes to disk or starts a program.
let left = Number(process.env.CRASH_AT);
const steps = {
  'node:fs': ['appendFileSync', 'fdatasync', 'fsyncSync', 'mkdirSync', 'renameSync', 'rmSync', 'writeFileSync'],
  'node:child_process': ['spawn'],
};
for (const [id, names] of Object.entries(steps)) {
  const module = require(id);
  for (const name of names) {
    const real = module[name];
    module[name] = (...args) => {
      if (--left === 0) process.kill(process.pid, 'SIGKILL');
      return real(...args);
    };
  }
}
