# A web application and its worker from one release archive, with a migration, PostgreSQL, and TLS in front.
# README.md has the commands. As root it installs Debian's packages.
name: orders

inputs:
  release: { description: "The release archive: a URL, or a path from this file's directory." }
  certificate: { description: The certificate chain in PEM. }
  key: { secret: true, description: The certificate's private key in PEM. }
  db_password: { secret: true, generate: true }

machines:
  0: {}
  1: {}
  2: {}

# What the web application and the worker share.
x-orders: &orders
  user: orders
  needs: { db: required }
  env:
    PGHOST: "{{ needs.db.first.address }}"
    PGPORT: "{{ needs.db.first.port }}"
    PGDATABASE: "{{ needs.db.first.exports.database }}"
    PGUSER: "{{ needs.db.first.exports.user }}"
    PGPASSWORD: "{{ needs.db.first.exports.password }}"
  resources:
    - package: postgresql-client
    - archive: app
      source: "{{ inputs.release }}"
      notify: service

applications:
  front:
    recipe: haproxy
    to: [0]
    # With no port named https, this one speaks TLS.
    ports: { http: 8443 }
    options:
      certificate: "{{ inputs.certificate }}"
      key: "{{ inputs.key }}"

  web:
    <<: *orders
    to: [0, 1]
    ports: { http: 8080 }
    hooks:
      # On one unit, while the others still run the old code: so a release only adds to the schema.
      migrate: psql -X --single-transaction -v ON_ERROR_STOP=1 -f app/schema.sql
    service:
      start: exec node app/web.mjs
      ready: { http: /version, timeout: 1m }
    rollout:
      # Safe for the same reason. Without this, a failure after a migration waits for you to decide.
      on-failure: rollback

  worker:
    <<: *orders
    to: [1]
    service:
      start: exec node app/worker.mjs
      ready: { log: waiting for orders, timeout: 1m }
    rollout:
      # The new worker may need the new schema.
      after: [web]
      on-failure: rollback

  db:
    recipe: postgresql
    to: [2]
    options:
      database: orders
      user: orders
      password: "{{ inputs.db_password }}"
    resources:
      # Outside the unit's directory, so that the dumps outlive it. Copy them to another machine.
      - { file: /var/backups/orders, ensure: directory, owner: postgres, mode: "0700", require: "package:postgresql" }
    actions:
      backup:
        schedule: "0 3 * * *"
        params: { to: { default: /var/backups/orders } }

relations:
  - [front:backends, web:http]
  - [web:db, db:sql]
  - [worker:db, db:sql]
