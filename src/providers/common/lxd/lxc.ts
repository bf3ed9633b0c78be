// Commands run in an instance through LXD's own client, which carries streams, signals and terminals.

/** Where LXD listens: as a snap, and as a distribution's package. */
export const SOCKETS = ['/var/snap/lxd/common/lxd/unix.socket', '/var/lib/lxd/unix.socket'];

/** A line of shell that extends PATH. A snap's commands are otherwise found only by login shells. */
export const FULL_PATH = 'PATH=$PATH:/usr/sbin:/sbin:/snap/bin';

const LXC = `${FULL_PATH}
command -v lxc >/dev/null || { echo 'the lxc command is missing; install the client of LXD' >&2; exit 127; }
LXD_SOCKET=$0 exec lxc --force-local exec "$@"`;

/** The command line that runs `argv` in an instance, from the machine that LXD is on. */
export function lxcExec(socket: string, name: string, argv: string[], terminal = false): string[] {
  return ['sh', '-c', LXC, socket, `--mode=${terminal ? '' : 'non-'}interactive`, name, '--', ...argv];
}
