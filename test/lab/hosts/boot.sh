#!/usr/bin/env bash
# Boots one host of the lab: namespaces of its own, a layer over this machine's files, and sshd. network.mjs calls it.
# Takes DIRECTORY (its disk), NAME, CGROUP, BRIDGE, LINK, ADDRESS, MAC, SHARE, NODE (a path, or empty) and INIT (sh or systemd).
set -euo pipefail
[ "${BILLET_LAB-}" = sealed ] || { echo 'This runs only inside the lab.' >&2; exit 1; }

if [ "${1-}" != --inside ]; then
  mkdir -p "$CGROUP" "$DIRECTORY"/{upper,work,root,lxd,empty}
  echo $$ >"$CGROUP/cgroup.procs"
  exec unshare --net --mount --pid --uts --ipc --cgroup --fork bash "$0" --inside 3</proc/self/ns/net
fi

# /proc is still the lab's, so this is the pid by which the lab knows the host's process 1.
read -r pid _ </proc/self/stat
nsenter --net=/proc/self/fd/3 ip -batch - <<<"link add $LINK master $BRIDGE up type veth peer name eth0 address $MAC netns /proc/$pid/ns/net"
exec 3<&-
ip -batch - <<<"link set lo up
address add $ADDRESS/24 dev eth0
link set eth0 up"

source "$(dirname "$0")/../leftovers.sh"
cd "$DIRECTORY"
[ -e installed ] || hide_leftovers / upper
mount -t overlay overlay -o "lowerdir=/,upperdir=$DIRECTORY/upper,workdir=$DIRECTORY/work" root
cd root

if [ ! -e ../installed ]; then
  rm -f {usr,usr/local}/bin/{node,nodejs} etc/{resolv.conf,machine-id} etc/ssh/ssh_host_* etc/profile.d/*
  echo 'nameserver 127.0.0.1' >etc/resolv.conf
  printf '127.0.0.1 localhost\n127.0.1.1 %s\n' "$NAME" >etc/hosts
  echo "$NAME" >etc/hostname
  tr -d - </proc/sys/kernel/random/uuid >etc/machine-id
  mkdir -p share var/lib/lxd ../empty/{root,tmp,home/{admin,plain}}
  chmod 700 ../empty/root
  chmod 1777 ../empty/tmp
  remove_application_users etc
  uid=2000
  for user in admin plain; do
    echo "$user:*:$((++uid)):$uid::/home/$user:/bin/bash" >>etc/passwd
    echo "$user:*:20000::::::" >>etc/shadow
    echo "$user:x:$uid:" >>etc/group
    chown $uid:$uid "../empty/home/$user"
  done
  echo 'admin ALL=(ALL) NOPASSWD: ALL' >etc/sudoers.d/admin
  ssh-keygen -q -t ed25519 -N '' -f etc/ssh/ssh_host_ed25519_key
  cat >etc/ssh/sshd_config <<CONFIG
HostKey /etc/ssh/ssh_host_ed25519_key
AuthorizedKeysFile /share/authorized_keys
StrictModes no
PasswordAuthentication no
KbdInteractiveAuthentication no
UsePAM no
PidFile none
Subsystem sftp internal-sftp
CONFIG
  if [ "$INIT" = systemd ]; then
    # It shares this machine's kernel, so none of the usual units of a boot may run.
    rm -rf etc/systemd/system/* usr/lib/systemd/system/*.wants usr/lib/systemd/system-generators
    : >etc/fstab
    mkdir etc/systemd/system/multi-user.target.wants
    printf '[Service]\nExecStart=/usr/sbin/sshd -D\nKillMode=process\n' >etc/systemd/system/ssh.service
    ln -s ../ssh.service etc/systemd/system/multi-user.target.wants/
  fi
  touch ../installed
fi

mount -t proc proc proc
if [ "$INIT" = systemd ]; then
  mount --bind -o ro proc/sys proc/sys
  mount -t sysfs -o ro sysfs sys
else
  mount -t sysfs sysfs sys
fi
mount -t cgroup2 cgroup2 sys/fs/cgroup
for directory in run dev; do mount -t tmpfs -o mode=755 tmpfs $directory; done
for directory in root tmp home; do mount --bind ../empty/$directory $directory; done
# LXD cannot keep containers on an overlay.
mount --bind ../lxd var/lib/lxd
mount --bind -o ro "$SHARE" share
if [ -n "$NODE" ]; then
  touch usr/bin/node
  mount --bind -o ro "$NODE" usr/bin/node
fi
cp -a /dev/{null,zero,full,random,urandom,tty} dev/
mkdir -p dev/pts run/sshd .old
mkdir -m 1777 dev/shm run/lock
mount -t devpts -o newinstance,ptmxmode=666,gid=5 devpts dev/pts
ln -s pts/ptmx /proc/self/fd dev/
ln -s fd/0 dev/stdin
ln -s fd/1 dev/stdout
ln -s fd/2 dev/stderr

pivot_root . .old
cd /
umount -l /.old
mount --make-rshared /
hostname "$NAME"
mkdir /sys/fs/cgroup/init.scope
echo 1 >/sys/fs/cgroup/init.scope/cgroup.procs
echo "$pid"
exec >/dev/null 2>/var/log/boot.log
[ "$INIT" != systemd ] || exec env -i container=lab /lib/systemd/systemd --unit=multi-user.target --log-target=null
# As process 1, the shell reaps the daemons that lose their parents.
exec env -i PATH=/usr/sbin:/usr/bin:/sbin:/bin bash -c '/usr/sbin/sshd -D -e & sleep infinity & wait'
