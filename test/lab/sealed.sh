#!/usr/bin/env bash
# Runs a command as root on a throw-away copy of this machine: no route out, its own processes, and a layer over
# the system's directories that takes every change. All of it goes when the command ends or is interrupted. The copy lacks
# what billet itself has left on the machine.
set -euo pipefail
[ "$(id -u)" = 0 ] || { echo 'The lab needs root.' >&2; exit 1; }

if [ "${1-}" != --inside ]; then
  scratch=$(mktemp -d)
  # Cgroups outlive namespaces, so all that the lab makes are below one that is removed from outside.
  cgroup=$(mktemp -d "$(findmnt -n -t cgroup2 -o TARGET | head -1)/billet-lab-XXXXXX")
  clean_up() {
    trap '' INT TERM HUP
    echo 1 >"$cgroup/cgroup.kill"
    while grep -q 'populated 1' "$cgroup/cgroup.events"; do sleep 0.02; done
    find "$cgroup" -depth -type d -delete
    rm -rf "$scratch"
  }
  trap clean_up EXIT
  chmod 755 "$scratch" "$cgroup"
  unshare --net --mount --uts --ipc --pid --fork --kill-child --mount-proc bash "$0" --inside "$scratch" "$cgroup" "$@"
  exit
fi

scratch=$2
export BILLET_LAB_CGROUP=$3
shift 3
echo $$ >"$BILLET_LAB_CGROUP/cgroup.procs"
ip link set lo up
source "$(dirname "$0")/leftovers.sh"
# Listed before they are hidden, since the lab's hosts have layers of their own over the machine's real files.
export BILLET_LAB_LEFTOVERS=$scratch/leftovers
list_leftovers >"$BILLET_LAB_LEFTOVERS"
for directory in etc home opt root srv usr var; do
  mkdir -p "$scratch/layers/$directory/work"
  copy_directory "/$directory" "$scratch/layers/$directory/upper"
  hide_leftovers "/$directory" "$scratch/layers/$directory/upper"
  mount -t overlay overlay -o "lowerdir=/$directory,upperdir=$scratch/layers/$directory/upper,workdir=$scratch/layers/$directory/work" "/$directory"
done
remove_application_users /etc
rm -f /etc/resolv.conf
echo 'nameserver 127.0.0.1' >/etc/resolv.conf
mount -t tmpfs -o mode=755 tmpfs /run
mount -t tmpfs tmpfs /dev/shm
mkdir -m 1777 /run/lock "$scratch/tmp"
# Not exec: as process 1, this shell reaps the daemons that lose their parents.
TMPDIR=$scratch/tmp BILLET_LAB=sealed "$@" &
wait $!
