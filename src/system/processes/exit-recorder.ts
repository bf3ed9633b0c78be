// A shell that lets a command outlive the process that started it, and keeps the command's exit status.

// Descriptor 3 is the file for the status, 4 is the real output, and 5 hands the status to the outer shell.
// The output passes through `cat`, and is discarded once its reader has died, or else SIGPIPE would end the command.
// That `cat` runs in the background, because a daemon that the command leaves may keep the pipe open. It is found on
// the system's PATH, because the shell may be root while the command's PATH is the unit's.
// The traps are for a command that signals its own process group.
const SCRIPT = `
exec 4>&1 2>/dev/null
trap : HUP INT TERM
status=$({
  { trap : HUP INT TERM; (exec "$@" 2>&1 3>&- 4>&- 5>&-); set -- $?; echo $1 >&3; echo $1 >&5; } |
    { trap '' HUP INT TERM; exec 3<&0 >&4 4>&- 5>&-; { command -p cat || command -p cat >/dev/null; } <&3 & }
} 5>&1)
exit "\${status:-137}"`;

/**
 * Wraps a command so that its exit status is written to descriptor 3. Both output streams become standard output, and
 * a death by signal becomes status 128 plus the signal's number.
 */
export function withExitRecorder(argv: string[]): string[] {
  return ['/bin/sh', '-c', SCRIPT, 'billet', ...argv];
}

/** The status in a file that the recorder writes to. Undefined if the recorder was killed, or is still waiting. */
export function parseExitStatus(text: string): number | undefined {
  return /^\d+\n$/.test(text) ? Number(text) : undefined;
}
