// What each folder of src/ may import, besides itself.
const layers = {
  model: [],
  system: ['model'],
  planner: ['model'],
  formats: ['model', 'system'],
  protocol: ['model'],
  store: ['model'],
  converge: ['model', 'system'],
  supervise: ['model', 'system'],
  providers: ['model', 'system', 'formats'],
  agent: ['model', 'system', 'protocol', 'supervise', 'drivers'],
  'drivers/[^/]+/agent': ['model', 'system', 'protocol', 'converge', 'supervise', 'formats', 'agent'],
  controller: ['model', 'protocol', 'planner', 'formats', 'store', 'providers'],
  api: ['model', 'system', 'formats', 'protocol', 'store', 'providers', 'controller'],
  cli: ['model', 'system', 'planner', 'formats', 'converge', 'store', 'providers'],
  console: ['model'],
};

module.exports = {
  forbidden: [
    {
      name: 'no-cycles',
      severity: 'error',
      from: {},
      to: { circular: true, viaOnly: { dependencyTypesNot: ['type-only'] } },
    },
    {
      name: 'known-folders',
      severity: 'error',
      from: { path: `^src/(?!(${Object.keys(layers).join('|')}|drivers)/)` },
      to: {},
    },
    {
      name: 'agent-names-no-driver',
      severity: 'error',
      from: { path: '^src/agent/', pathNot: '^src/agent/main\\.ts$' },
      to: { path: '^src/drivers/' },
    },
    {
      name: 'drivers-stay-apart',
      severity: 'error',
      from: { path: '^src/drivers/([^/]+)/agent/' },
      to: { path: '^src/drivers/', pathNot: '^src/drivers/$1/agent/' },
    },
    {
      name: 'pure',
      severity: 'error',
      from: { path: '^src/(model|planner|console)/' },
      to: { dependencyTypes: ['core'] },
    },
    {
      // A location type's folder is reached only through the list, which keeps the type's name out of all other code.
      name: 'location-types-are-listed',
      severity: 'error',
      from: { pathNot: '^src/providers/(location-types\\.ts$|[^/]+/)' },
      to: { path: '^src/providers/(?!common/)[^/]+/' },
    },
    {
      name: 'location-types-stand-alone',
      severity: 'error',
      from: { path: '^src/providers/([^/]+)/' },
      to: { path: '^src/providers/(?!common/)[^/]+/', pathNot: '^src/providers/$1/' },
    },
    {
      name: 'location-types-are-handed-in',
      severity: 'error',
      from: { path: '^src/(?!cli/|api/)' },
      to: { path: '^src/providers/location-types\\.ts$' },
    },
    ...Object.entries(layers).map(([folder, allowed]) => ({
      name: `${folder}-imports`,
      severity: 'error',
      from: { path: `^src/${folder}/` },
      to: { path: '^src/', pathNot: `^src/(${[folder, ...allowed].join('|')})/` },
    })),
  ],
  options: {
    doNotFollow: { path: 'node_modules' },
    tsPreCompilationDeps: true,
    enhancedResolveOptions: { exportsFields: ['exports'], conditionNames: ['import', 'require', 'node', 'default'] },
  },
};
