#!/usr/bin/env bash
# Runs the tests that need root or Debian's programs. Arguments go to vitest.
set -euo pipefail
cd "$(dirname "$0")/../.."

# Each *.packages file lists what the tests beside it need, one Debian package to a line.
mapfile -t packages < <(find test/lab -name '*.packages' -exec cat {} + | sort -u)
bash test/lab/install.sh "${packages[@]}"
bash test/lab/lxd/image.sh >/dev/null
bash test/lab/clouds/moto.sh >/dev/null
bash test/lab/openstack/unpack.sh >/dev/null
exec bash test/lab/sealed.sh node node_modules/vitest/vitest.mjs run --project lab "$@"
