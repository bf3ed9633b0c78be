#!/usr/bin/env bash
# Prints the path of the lab's container image, and builds it if it is not cached. Building needs Debian's mirror,
# so it happens before the lab is sealed. The name comes from this script: a new recipe makes a new image.
set -euo pipefail

cache=/var/cache/billet-lab
image=$cache/debian-$(sha256sum <"$0" | cut -c1-12).tar
[ ! -e "$image" ] || { echo "$image"; exit; }
[ "${BILLET_LAB-}" != sealed ] || { echo "$image is missing; run $0 outside the lab." >&2; exit 1; }

installed=systemd,systemd-sysv,udev,dbus,libpam-systemd,iproute2,procps,libstdc++6
# The lab has no route out, so what the tests install comes from a repository inside the image.
offered='nginx postgresql postgresql-client lxd lxd-client dnsmasq-base nftables'

mkdir -p $cache
exec 9>$cache/lock
flock 9
[ ! -e "$image" ] || { echo "$image"; exit; }
work=$(mktemp -d $cache/build-XXXXXX)
trap 'rm -rf --one-file-system "$work"' EXIT
chmod 755 "$work"
root=$work/rootfs

echo 'Building the container image, once.' >&2
# With mounts of its own, an interrupted build leaves none behind.
unshare --mount mmdebstrap --quiet --variant=minbase --include=$installed \
  --dpkgopt=force-unsafe-io --dpkgopt='path-exclude=/usr/share/'{doc,man,locale}'/*' \
  --customize-hook='mkdir -p "$1/srv/packages/partial"' \
  --customize-hook="chroot \"\$1\" apt-get install -qq -y --download-only --no-install-recommends \
    -o Dir::Cache::Archives=/srv/packages -o APT::Sandbox::User=root $offered" \
  --customize-hook='chroot "$1" systemctl --quiet enable systemd-networkd' \
  bookworm "$root" </dev/null >&2

(cd "$root/srv/packages" && rm -r partial lock && dpkg-scanpackages . >Packages 2>/dev/null)
rm -f "$root"/etc/{hostname,resolv.conf} "$root"/etc/apt/sources.list.d/*
echo 'deb [trusted=yes] file:/srv/packages ./' >"$root/etc/apt/sources.list"
echo 'APT::Install-Recommends "false";' >"$root/etc/apt/apt.conf.d/lab"
printf '[Match]\nName=eth0\n[Network]\nDHCP=ipv4\n' >"$root/etc/systemd/network/eth0.network"
# LXD asks its public image server for instance types at every start: send that to a closed port.
mkdir -p "$root/etc/systemd/system/lxd.service.d"
printf '[Service]\nEnvironment=HTTPS_PROXY=http://127.0.0.1:9 HTTP_PROXY=http://127.0.0.1:9\n' \
  >"$root/etc/systemd/system/lxd.service.d/lab.conf"

printf 'architecture: %s\ncreation_date: %s\n' "$(uname -m)" "$(date +%s)" >"$work/metadata.yaml"
tar -C "$work" --numeric-owner -cf "$work/image.tar" metadata.yaml rootfs
mv "$work/image.tar" "$image"
echo "$image"
