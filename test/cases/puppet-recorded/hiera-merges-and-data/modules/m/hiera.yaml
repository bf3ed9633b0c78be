version: 5
hierarchy:
  - {name: c, path: common.yaml}
default_hierarchy:
  - {name: d, path: d.yaml}
