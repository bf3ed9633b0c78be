#!/bin/sh
# Usage: reload.sh SIGNAL
# Has the master replace its workers, and returns once only the new ones take connections.
set -eu

port=$(printf %04X "$BILLET_PORT_HTTP")

# The master's children that hold a listening socket on the port.
workers() {
  sockets=$(cat /proc/net/tcp /proc/net/tcp6 2>/dev/null |
    awk -v port=":$port" '$4 == "0A" && $2 ~ port "$" { print "socket:[" $10 "]" }')
  for status in $(grep -ls "^PPid:[[:space:]]*$BILLET_PID\$" /proc/[0-9]*/status); do
    if ls -l "${status%status}fd" 2>/dev/null | grep -qF "$sockets"; then echo "$status"; fi
  done
}

old=$(workers)
tries=0
while [ $tries -lt 1200 ]; do
  now=$(workers)
  new=$(echo "$now" | grep -vxF "$old" || true)
  if [ $tries -gt 0 ] && [ -n "$new" ] && [ "$new" = "$now" ]; then exit 0; fi
  # A master that is still busy with the last reload may ignore the signal.
  if [ $tries -eq 0 ] || { [ -z "$new" ] && [ $((tries % 40)) -eq 0 ]; }; then kill -s "$1" "$BILLET_PID"; fi
  tries=$((tries + 1))
  sleep 0.05
done
echo 'The old workers are still serving; see "billet logs" for what the master said.' >&2
exit 1
