// Commands run in an instance through LXD's own client, which carries streams, signals and terminals.
import { FULL_PATH } from '../containers/remote.ts';

const LXC = `${FULL_PATH}
command -v lxc >/dev/null || { echo 'the lxc command is missing; install the client of LXD' >&2; exit 127; }
LXD_SOCKET=$0 exec lxc --force-local exec "$@"`;

/** The command line that runs `argv` in an instance, from the machine that LXD is on. */
export function lxcExec(socket: string, name: string, argv: string[], terminal = false): string[] {
  return ['sh', '-c', LXC, socket, `--mode=${terminal ? '' : 'non-'}interactive`, name, '--', ...argv];
}
