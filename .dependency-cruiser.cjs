// The import rules that `npm run check` enforces. docs/architecture.md explains the layers.

/** What each directory of src/ may import, besides itself. */
const LAYERS = {
  model: [],
  system: ['model'],
  planner: ['model'],
  formats: ['model', 'system'],
  protocol: ['model'],
  store: ['model'],
  converge: ['model', 'system'],
  supervise: ['model', 'system'],
  providers: ['model', 'system', 'formats'],
  agent: ['model', 'system', 'protocol', 'supervise', 'drivers/agent-drivers'],
  'drivers/[^/]+/agent': ['model', 'system', 'protocol', 'converge', 'supervise', 'formats', 'agent'],
  'drivers/[^/]+/control': [
    'model',
    'planner',
    'formats',
    'store',
    'providers/traits',
    'drivers/driver',
    'controller/views',
    'controller/transitions',
  ],
  controller: [
    'model',
    'system/mutex',
    'protocol',
    'planner',
    'store',
    'providers/(provider|script|traits)',
    'drivers/driver',
  ],
  api: ['model', 'system', 'formats', 'store', 'providers', 'drivers/control-drivers', 'controller/controller'],
  cli: ['model', 'system', 'planner', 'formats', 'converge', 'store', 'providers'],
  console: ['model'],
};

/** The same, within src/controller/. Its three top files join the parts, and may import any of them. */
const BASE = ['views', 'transitions', 'env', 'engine', 'location'];
const CONTROLLER = {
  views: [],
  transitions: ['views'],
  engine: ['views', 'env'],
  location: ['views', 'env', 'engine'],
  provisioning: BASE,
  agents: BASE,
  rollouts: BASE,
  operations: BASE,
  cluster: BASE,
  commands: BASE,
  policies: [...BASE, 'commands'],
};

/** A pattern for these directories or files under `root`. */
const anyOf = (root, names) => `^${root}(${names.join('|')})[/.]`;

function layerRules(root, layers) {
  return Object.entries(layers).map(([directory, allowed]) => ({
    name: `imports of ${root}${directory}`,
    from: { path: `^(${root}${directory})/` },
    to: { path: `^${root}`, pathNot: ['^$1/', ...(allowed.length > 0 ? [anyOf(root, allowed)] : [])] },
  }));
}

const rules = [
  { name: 'no cycles, even of types', from: {}, to: { circular: true } },
  {
    name: 'every directory has a layer',
    from: { path: '^src/', pathNot: [anyOf('src/', Object.keys(LAYERS)), '^src/drivers/[^/]+$'] },
    to: {},
  },
  {
    name: 'every part of the controller has a layer',
    from: { path: '^src/controller/[^/]+/', pathNot: anyOf('src/controller/', Object.keys(CONTROLLER)) },
    to: {},
  },
  {
    name: 'pure code does no I/O',
    from: { path: '^src/(model|planner|console|controller/(views|transitions|rollouts))/' },
    to: { dependencyTypes: ['core'] },
  },
  {
    name: 'decisions reach no provider, agent or database',
    from: { path: '^src/(controller/(views|transitions|rollouts)|drivers/[^/]+/control)/' },
    to: { path: '^src/(providers|protocol|store)/', pathNot: '^src/(providers/traits|store/(records|state))[/.]' },
  },
  {
    name: 'only a main.ts names the drivers',
    from: { pathNot: '/main\\.ts$' },
    to: { path: '^src/drivers/(control|agent)-drivers\\.ts$' },
  },
  {
    name: 'only the command and the API name the location types',
    from: { path: '^src/(?!cli/|api/)' },
    to: { path: '^src/providers/location-types\\.ts$' },
  },
  {
    name: 'a location type is reached only through the list',
    from: { pathNot: '^src/providers/(location-types\\.ts$|[^/]+/)' },
    to: { path: '^src/providers/(?!common/)[^/]+/' },
  },
  {
    name: 'location types do not import each other',
    from: { path: '^src/providers/([^/]+)/' },
    to: { path: '^src/providers/(?!common/)[^/]+/', pathNot: '^src/providers/$1/' },
  },
  ...layerRules('src/', LAYERS),
  ...layerRules('src/controller/', CONTROLLER),
];

module.exports = {
  forbidden: rules.map((rule) => ({ ...rule, severity: 'error' })),
  options: {
    doNotFollow: { path: 'node_modules' },
    tsPreCompilationDeps: true,
    enhancedResolveOptions: { exportsFields: ['exports'], conditionNames: ['import', 'require', 'node', 'default'] },
  },
};
