# An overlay for blueprint.yaml: a deployment of its own, with its own password, on one machine and with no backups.
name: orders-staging

machines:
  0: {}

applications:
  web: { to: [0] }
  worker: { to: [0] }
  db:
    to: [0]
    protect: false
    actions:
      backup: { schedule }
