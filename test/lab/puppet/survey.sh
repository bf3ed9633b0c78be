#!/usr/bin/env bash
# Compares billet with Puppet on every puppet-module-* package of Debian, and prints the share that match.
# Needs root. The packages are unpacked, not installed. Given a directory, it keeps them and Puppet's answers there.
set -euo pipefail
cd "$(dirname "$0")/../../.."
work=${1:-$(mktemp -d)}
[ $# -gt 0 ] || trap 'rm -rf "$work"' EXIT
bash test/lab/install.sh puppet-agent iproute2

if [ ! -d "$work/modules" ]; then
  mkdir -p "$work/debs"
  (cd "$work/debs" && apt-cache search --names-only '^puppet-module-' | cut -d' ' -f1 | xargs apt-get download -qq)
  for deb in "$work"/debs/*.deb; do dpkg-deb -x "$deb" "$work/root"; done
  mkdir "$work/modules"
  # A module's name is the end of its author-name, which not every package links it under.
  for module in "$work"/root/usr/share/puppet/modules.available/*; do
    name=$(node -p "require('$module/metadata.json').name" 2>/dev/null || basename "$module")
    ln -sfn "$module" "$work/modules/${name##*[-/]}"
  done
fi

node_modules/.bin/esbuild test/lab/puppet/survey.ts --bundle --platform=node --log-level=error --outfile="$work/survey.cjs"
bash test/lab/sealed.sh node "$work/survey.cjs" "$work"
