description: PostgreSQL, with one database and the user who owns it.
protect: true
user: postgres
ports: { sql: 5432 }

options:
  database: { type: string, default: app, description: Made if it is missing. }
  user: { type: string, default: app, description: Owns the database. }
  password: { type: string, description: The user's password. Give it as a secret input. }
  settings: { type: mapping, default: {}, description: "Server settings, such as { shared_buffers: 1GB }." }

exports:
  database: "{{ options.database }}"
  user: "{{ options.user }}"
  password: "{{ options.password }}"

resources:
  - package: postgresql
  - { file: pg, source: pg, mode: "0755" }
  - { file: restore, source: restore, mode: "0755" }
  - { file: setup.sql, source: setup.sql }
  - file: pg_hba.conf
    content: |
      # The local socket is inside the data directory, which only the server's user can enter.
      local all all trust
      host all all all scram-sha-256
    notify: reload
  - file: postgresql.conf
    template: postgresql.conf.liquid
    notify: service
  # For a server that is running already, and whose data an older version of this recipe made.
  - { exec: touch initialised, creates: initialised, onlyif: test -e data }

hooks:
  # The file `initialised` records that this unit has had data, which an empty database must never replace.
  # New data has another name until it is whole, so that an interrupted attempt is never taken for a database.
  pre-start: |
    set -e
    if [ -e initialised ] && [ ! -e data/PG_VERSION ]; then
      echo "the data in $BILLET_DIR/data has vanished; put it back, or to start empty remove $BILLET_DIR/initialised" >&2
      exit 1
    fi
    if [ ! -e data ]; then
      rm -rf data.new
      ./pg initdb --pgdata=data.new --username=postgres --auth=reject --encoding=UTF8 --locale=C.UTF-8 >/dev/null
      mv data.new data
    fi
    [ -e initialised ] || { sync . && touch initialised; }
  post-start: ./pg psql --no-psqlrc --quiet --dbname=postgres --file=setup.sql

service:
  start: exec ./pg postgres -D data -c config_file="$BILLET_DIR/postgresql.conf" -c hba_file="$BILLET_DIR/pg_hba.conf"
  # Printing a setting reads them all. With no data yet, there is no server to lose.
  check: '[ ! -e data/PG_VERSION ] || ./pg postgres -D data -c config_file="$BILLET_DIR/postgresql.conf" -C port >/dev/null'
  reload: kill -s HUP "$BILLET_PID"
  stop: kill -s INT "$BILLET_PID"
  stop-timeout: 2m
  ready: { command: ./pg pg_isready --dbname=postgres, timeout: 30m }

actions:
  backup:
    description: Dumps the database to a new file, and prints its path.
    params:
      to: { default: backups, description: The directory for the file. }
    run: |
      set -e
      umask 077
      mkdir -p -- "$BILLET_PARAM_TO"
      # What a killed backup left.
      find "$(realpath -- "$BILLET_PARAM_TO")" -maxdepth 1 -name '????-??-??T*Z.dump.part' -mtime +0 -delete || true
      file=$(realpath -- "$BILLET_PARAM_TO")/$(date -u +%Y-%m-%dT%H%M%S.%3NZ).dump
      trap 'rm -f "$file.part"' EXIT
      trap 'exit 1' HUP INT TERM
      ./pg pg_dump --format=custom --file="$file.part"
      mv "$file.part" "$file"
      sync "${file%/*}"
      echo "$file"
  restore:
    description: Replaces the whole database with a dump's, or changes nothing.
    params:
      from: { description: A file that `backup` made. }
      database: { default: "", description: "The name of the database that was dumped, if it is another." }
    run: exec ./restore "$BILLET_PARAM_FROM" "$BILLET_PARAM_DATABASE"
