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
  providers: ['model', 'system'],
  agent: ['model', 'system', 'protocol', 'converge', 'supervise', 'formats', 'drivers'],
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
      from: { path: `^src/(?!(${Object.keys(layers).join('|')})/)` },
      to: {},
    },
    {
      name: 'pure',
      severity: 'error',
      from: { path: '^src/(model|planner|console)/' },
      to: { dependencyTypes: ['core'] },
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
