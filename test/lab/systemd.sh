#!/usr/bin/env bash
# Inside the sealed lab: runs systemd as process 1 of namespaces of its own, with an empty target and the kernel's
# settings read-only. Prints its pid, for nsenter, and ends it when standard input closes.
set -euo pipefail
[ "${BILLET_LAB-}" = sealed ] || { echo 'This runs only inside the lab.' >&2; exit 1; }

if [ "${1-}" = --inside ]; then
  mount --bind /proc/sys /proc/sys
  mount -o remount,bind,ro /proc/sys
  mount -t sysfs -o ro sysfs /sys
  mount -t cgroup2 cgroup2 /sys/fs/cgroup
  mount -t tmpfs -o mode=755 tmpfs /run
  mkdir /run/dev
  mount -t tmpfs -o mode=755 tmpfs /run/dev
  for device in null zero random urandom; do
    touch /run/dev/$device
    mount --bind /dev/$device /run/dev/$device
  done
  mount --move /run/dev /dev
  printf '[Unit]\nDefaultDependencies=no\n' >/etc/systemd/system/lab.target
  exec env -i container=lab /lib/systemd/systemd --unit=lab.target --log-target=null
fi

log=$(mktemp)
group=$(mktemp -d "$BILLET_LAB_CGROUP/systemd-XXXXXX")
(
  echo $BASHPID >"$group/cgroup.procs"
  exec unshare --pid --mount --cgroup --fork --mount-proc bash "$0" --inside </dev/null &>"$log"
) &
parent=$!
until first=$(pgrep -P $parent); do
  kill -0 $parent || { cat "$log" >&2; exit 1; }
  sleep 0.02
done
echo "$first"
read -r || true
kill -KILL "$first"
wait $parent || true
find "$group" -depth -type d -delete
