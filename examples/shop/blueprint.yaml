# nginx in front of two application units, with PostgreSQL behind them.
# As root it installs Debian's packages. As anyone else, they must be there already.
name: shop

inputs:
  db_password: { secret: true, generate: true }

applications:
  front:
    recipe: nginx

  app:
    units: 2
    user: shop
    ports: { http: 8080 }
    needs: { db: required }
    env:
      PGHOST: "{{ needs.db[0].address }}"
      PGPORT: "{{ needs.db[0].port }}"
      PGDATABASE: "{{ needs.db[0].exports.database }}"
      PGUSER: "{{ needs.db[0].exports.user }}"
      PGPASSWORD: "{{ needs.db[0].exports.password }}"
    resources:
      - package: postgresql-client
      - file: app.mjs
        source: app.mjs
        notify: service
    hooks:
      # Both units run this at the same moment, so they take turns.
      install: >-
        psql -X -1 -c 'SELECT pg_advisory_xact_lock(1)'
        -c 'CREATE TABLE IF NOT EXISTS visits (id serial PRIMARY KEY)'
    service:
      start: node app.mjs

  db:
    recipe: postgresql
    options:
      database: shop
      password: "{{ inputs.db_password }}"

relations:
  - [front:backends, app:http]
  - [app:db, db:sql]
