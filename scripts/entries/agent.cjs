// The agent's entry file. Every machine is sent the agent as one file, so the build puts its chunks in here, as text.
// Like a chunk in a file of its own, each is compiled only when it is first required.
const { compileFunction } = require('node:vm');

const CHUNKS = {};
const modules = new Map();

function load(name) {
  if (!Object.hasOwn(CHUNKS, name)) return require(name);
  if (!modules.has(name)) {
    const module = { exports: {} };
    const filename = `${__filename}/${name.slice(2)}`;
    compileFunction(CHUNKS[name], ['module', 'exports', 'require'], { filename })(module, module.exports, load);
    modules.set(name, module);
  }
  return modules.get(name).exports;
}

load('./main.cjs');
