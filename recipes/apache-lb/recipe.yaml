description: Apache httpd, as a balancer over the ready units of `backends`.
recipe: ../common/balancer.yaml

resources:
  # The program alone: the package apache2 would also start a server on port 80.
  - package: apache2-bin
  - file: apache.conf
    template: apache.conf.liquid
    notify: reload

service:
  start: exec apache2 -d "$BILLET_DIR" -f apache.conf -D FOREGROUND
  check: apache2 -d "$BILLET_DIR" -f apache.conf -t
  reload: ./reload.sh USR1
  stop: kill -s WINCH "$BILLET_PID"
  locator: { pidfile: apache.pid }
