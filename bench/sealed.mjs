import { execFileSync, spawnSync } from 'node:child_process';
import { fileURLToPath } from 'node:url';

const lab = (name) => fileURLToPath(new URL(`../test/lab/${name}`, import.meta.url));

export const isSealed = process.env.BILLET_LAB === 'sealed';

/** As root: installs these Debian packages and what `install` does, runs this program again in the sealed lab, and exits. */
export function moveToLab(packages, install) {
  if (isSealed || process.getuid() !== 0) return;
  execFileSync('bash', [lab('install.sh'), 'iproute2', ...packages], { stdio: 'inherit' });
  install?.();
  process.exit(
    spawnSync('bash', [lab('sealed.sh'), process.execPath, process.argv[1]], { stdio: 'inherit' }).status ?? 1,
  );
}
