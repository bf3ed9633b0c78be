#!/usr/bin/env bash
# Prints the directory that holds Debian's OpenStack, and fills it if it is not cached. That needs Debian's mirror, so it
# happens before the lab is sealed. The packages are unpacked, not installed: an install takes minutes, brings daemons
# and upgrades systemd. The name comes from this script, so a new list makes a new directory.
set -euo pipefail

cache=/var/cache/billet-lab
root=$cache/openstack-$(sha256sum <"$0" | cut -c1-12)
[ ! -e "$root" ] || { echo "$root"; exit; }
[ "${BILLET_LAB-}" != sealed ] || { echo "$root is missing; run $0 outside the lab." >&2; exit 1; }

mkdir -p $cache
exec 9>$cache/openstack.lock
flock 9
[ ! -e "$root" ] || { echo "$root"; exit; }
work=$(mktemp -d $cache/build-XXXXXX)
trap 'rm -rf --one-file-system "$work"' EXIT
cd "$work"

echo 'Unpacking OpenStack, once.' >&2
apt-get update -qq >&2 || echo 'Could not refresh the package lists; trying the old ones.' >&2
# Of all that they need and this machine lacks, only Python code and its data. The *-common packages hold paste files.
wanted=$(apt-get install -s --no-install-recommends python3-{keystone,nova,placement,glance,neutron} |
  awk '$1 == "Inst" && $2 ~ /^(python|pycadf)/ { print $2 }')
apt-get download -qq -o APT::Sandbox::User=root $wanted {nova,glance,neutron}-common >&2
mkdir root
printf '%s\n' ./*.deb | xargs -P 2 -I DEB dpkg-deb -x DEB root
mv root "$root"
echo "$root"
