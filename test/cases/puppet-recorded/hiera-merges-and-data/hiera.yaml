version: 5
defaults: {datadir: data, data_hash: yaml_data}
hierarchy:
  - name: os
    path: "%{facts.kernel}.yaml"
  - name: globs
    glob: "g/*.yaml"
  - name: mapped
    mapped_paths: [services, s, "svc/%{s}.yaml"]
  - name: json
    data_hash: json_data
    path: j.json
  - name: common
    path: common.yaml
