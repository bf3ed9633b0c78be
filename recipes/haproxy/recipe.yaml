description: HAProxy, as a balancer over the ready units of `backends`.
recipe: ../common/balancer.yaml

resources:
  - package: haproxy
  - file: haproxy.cfg
    template: haproxy.cfg.liquid
    notify: reload

service:
  start: exec haproxy -W -db -f haproxy.cfg -p haproxy.pid
  check: haproxy -c -f haproxy.cfg
  reload: ./reload.sh USR2
  stop: kill -s USR1 "$BILLET_PID"
  # Only its worker holds the port, but signals are for the master.
  locator: { pidfile: haproxy.pid }
