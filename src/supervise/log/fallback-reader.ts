// A service would block if nobody read its pipe. So one shell waits beside the agent, and when the agent dies the shell
// copies the pipes to the log files, within the same limits, until the next agent stops it or the services end.
import { spawn } from 'node:child_process';
import type { Socket } from 'node:net';
import { join } from 'node:path';
import { StateFile } from '../../system/files/files.ts';
import { identityOf, isAlive, type ProcessIdentity, readProcess } from '../../system/processes/processes.ts';
import { SYSTEM_PATH } from '../../system/processes/users.ts';
import { MARKER } from '../processes/process-table.ts';
import { FILE_SIZE, FILES_KEPT } from './limits.ts';
import { UNMASKED } from './masking.ts';

// The shell reads directory names until its input closes, which happens when the agent dies. It opens each pipe for
// reading and writing first, so that the second open does not wait for a writer.
const SCRIPT = `
keep() {
  cd "$1" && [ -p pipe ] && exec 3<>pipe <pipe 3>&- || exit
  n=0
  for file in *.log; do [ "\${file%.log}" -gt $n ] && n=\${file%.log}; done
  [ -e ${UNMASKED} ] || echo "{\\"format\\":1,\\"state\\":[$n,$(wc -c <$n.log || echo 0)]}" >${UNMASKED}
  while report=$(dd bs=8192 count=64 2>&1 >>$n.log); [ -p pipe ]; do
    case $report in 0+0*) exit;; *records*) ;; *) dd bs=8192 count=1 >/dev/null; sleep 1;; esac
    [ "$(wc -c <$n.log)" -lt ${FILE_SIZE} ] || { n=$((n + 1)); rm -f $((n - ${FILES_KEPT})).log; sleep 0.1; }
  done
}
umask 077
while IFS= read -r directory; do set -- "$@" "$directory"; done
for directory; do keep "$directory" & done
wait`;

let reader: { identity: ProcessIdentity; input: Socket; directories: Set<string> } | undefined;

function recordIn(directory: string): StateFile<ProcessIdentity> {
  return new StateFile(join(directory, 'stand-in.json'), 1);
}

function spawnReader(): typeof reader {
  const child = spawn('/bin/sh', ['-c', SCRIPT, 'billet-logs'], {
    cwd: '/',
    env: { PATH: SYSTEM_PATH, [MARKER]: 'logs' },
    detached: true,
    stdio: ['pipe', 'ignore', 'ignore'],
  });
  // If the shell cannot start, logs still work for as long as the agent lives.
  child.on('error', () => undefined).unref();
  const stat = child.pid === undefined ? undefined : readProcess(child.pid);
  if (!stat) return undefined;
  const input = (child.stdin as Socket).on('error', () => undefined).unref();
  child.on('exit', () => {
    const directories = reader?.directories ?? [];
    reader = undefined;
    setTimeout(() => {
      for (const directory of directories) addToFallbackReader(directory);
    }, 1000).unref();
  });
  return { identity: identityOf(stat), input, directories: new Set() };
}

/** Adds a log directory to the fallback reader, and starts the reader if needed. */
export function addToFallbackReader(directory: string): void {
  reader ??= spawnReader();
  if (!reader || reader.directories.has(directory)) return;
  try {
    recordIn(directory).write(reader.identity, { durable: false });
  } catch {
    // The next agent could never stop a reader that is not on record, so leave this directory out.
    return;
  }
  reader.directories.add(directory);
  reader.input.write(`${directory}\n`);
}

/** Kills the fallback reader that an earlier agent left for this directory. */
export function stopEarlierFallbackReader(directory: string): void {
  try {
    const earlier = recordIn(directory).read();
    if (earlier && earlier.pid !== reader?.identity.pid && isAlive(earlier)) process.kill(-earlier.pid, 'SIGKILL');
  } catch {
    // The reader has just ended, or a power cut ended it and damaged its record.
  }
}
