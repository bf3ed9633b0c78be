description: nginx, as a balancer over the ready units of `backends`.
recipe: ../common/balancer.yaml

resources:
  - package: nginx
  # Debian starts a copy of its own on port 80. This runs only right after billet has installed the package.
  - exec: free port 80
    command: service nginx stop && update-rc.d nginx disable
    onlyif: test "$BILLET_PORT_HTTP" = 80
    refreshonly: true
    subscribe: package:nginx
  - file: nginx.conf
    template: nginx.conf.liquid
    notify: reload

service:
  start: exec nginx -p "$BILLET_DIR" -c nginx.conf
  check: |
    # nginx opens /dev/stdout, which this way is a pipe.
    errors=$(nginx -p "$BILLET_DIR" -c nginx.conf -t 2>&1) || { echo "$errors" >&2; exit 1; }
  reload: ./reload.sh HUP
  stop: kill -s QUIT "$BILLET_PID"
