#!/usr/bin/env bash
# Prints the path of moto's server, and installs it from conda-forge if it is not cached: Debian 12 has no moto.
# Installing needs the network, so it happens before the lab is sealed.
set -euo pipefail

version=5.1.22
cache=/var/cache/billet-lab
prefix=$cache/moto-$version
if [ ! -e "$prefix/installed" ]; then
  [ "${BILLET_LAB-}" != sealed ] || { echo "moto is missing; run $0 outside the lab." >&2; exit 1; }
  command -v micromamba >/dev/null || { echo 'The lab needs micromamba, to install moto.' >&2; exit 1; }
  mkdir -p $cache
  exec 9>$cache/moto.lock
  flock 9
  if [ ! -e "$prefix/installed" ]; then
    rm -rf "$prefix"
    micromamba create -q -y -p "$prefix" -c conda-forge "moto=$version" >&2
    touch "$prefix/installed"
  fi
fi
echo "$prefix/bin/moto_server"
