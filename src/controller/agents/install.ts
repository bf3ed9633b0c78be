// Puts a Node and the agent's program on a machine that may have nothing but a shell.
import { type Duplex, Readable } from 'node:stream';
import { BilletError, messageOf } from '../../model/errors.ts';
import type { Channel } from '../../providers/provider.ts';
import { answerOf, script } from '../../providers/script.ts';
import type { AgentTarget } from '../engine/connections.ts';
import type { Env, Runtime } from '../env.ts';

const OLDEST_NODE = '20.15';
/** How long a machine may be silent, or take no more of what it is sent. */
const SILENCE_TIMEOUT_MS = 30_000;

const IS_NODE = `is_node() {
  version=$("$1" -v 2>&1) || return
  minor=\${version#*.} major=\${version%%.*} oldest=${OLDEST_NODE}
  [ "\${major#v}" -gt \${oldest%.*} ] || { [ "$major" = v\${oldest%.*} ] && [ "\${minor%%.*}" -ge \${oldest#*.} ]; }
} 2>/dev/null`;

/** Leaves the link `node` in the agent's directory. The program is named by its content, so it is sent once. */
const ATTACH = `${IS_NODE}
directory=$1 runtimes=$2 program=$3 size=$4 machine=$5 claim=$6 relay=$7
[ ! -f "$directory/evicted" ] || fail "$(cat "$directory/evicted")"
[ -z "$claim" ] || [ -f "$claim" ] || { say no-claim; exit; }
for node in "$(command -v node)" "$(command -v nodejs)" \${runtimes:+"$runtimes"/*/bin/node} ''; do
  [ -n "$node" ] && is_node "$node" && break
done
[ -n "$node" ] || { say no-node; exit; }
umask 022
[ -d "$directory" ] || { mkdir -p "\${directory%/*}" && mkdir -m 700 "$directory"; } || exit
umask 077
[ "$directory/node" -ef "$node" ] || ln -sf "$node" "$directory/node" || exit
[ -f "$program" ] || receive "$program" "$size"
[ -n "$relay" ] || { say installed; exit; }
exec "$node" "$program" attach "$directory" "$machine"`;

/** Says why a runtime will not do, as far as that is known before it is sent. */
const CHECK_RUNTIME = `
[ "$(uname -s)" = Linux ] || fail "it runs $(uname -s), and billet needs Linux"
if [ -f "$1.unfit" ]; then say "does not run there: $(cat "$1.unfit")"
elif [ -n "$2" ] && [ "$2" != "$(uname -m)" ]; then say "is for $2, not $(uname -m)"
elif [ -n "$3" ] && [ ! -e "$3" ]; then say "needs $3"
else say; fi`;

/** Installs a runtime. A runtime that does not run leaves a note, so that it is not sent again. */
const INSTALL_RUNTIME = `${IS_NODE}
home=$1 new=\${1%/*}/.new.$$
umask 022
trap 'rm -rf "$new"' EXIT
trap exit HUP PIPE TERM
mkdir -p "$new/bin" || exit
if [ -n "$3" ]; then
  receive "$new/archive" "$2"
  tar -xof "$new/archive" -C "$new" --strip-components 1 && rm "$new/archive" && chmod -R a+rX "$new" || exit
else
  receive "$new/bin/node" "$2"
  chmod 755 "$new/bin/node"
fi
if is_node "$new/bin/node"; then
  sync "$new/bin/node" 2>/dev/null
  [ -d "$home" ] && is_node "$home/bin/node" || { rm -rf "$home" && mv "$new" "$home"; } || exit
  say
else
  printf '%s\\n' "\${version##*"$new"/bin/}" | head -n 1 >"$home.unfit"
  say "does not run there: $(cat "$home.unfit")"
fi`;

/** The streams that lead to an agent. */
type AgentStreams = Pick<Channel, 'stdin' | 'stdout'>;

/** Gives streams that lead to the machine's agent, and last until `signal` is aborted. */
export async function attach(env: Env, target: AgentTarget, signal: AbortSignal): Promise<AgentStreams> {
  const { build, code } = env.agent;
  const { machines } = target.provider;
  const { id, agentDir, runtimesDir = '', boots, claim = '' } = target.instance;
  const program = `${agentDir}/agent-${build.id}.cjs`;
  const relay = machines.reachAgent ? '' : 'relay';
  const argv = script(ATTACH, agentDir, runtimesDir, program, String(code.length), boots ? id : '', claim, relay);
  const payload = (): Readable => Readable.from([code]);
  const lacked = new Set<string>();
  for (;;) {
    const { channel, answer } = await runScript(env, target, argv, signal, payload);
    if (!['installed', 'no-node', 'no-claim'].includes(answer)) return channel;
    channel.stdin.end();
    if (answer === 'installed' && machines.reachAgent)
      return untilReached(env, machines.reachAgent(target.instance, program, signal), signal);
    if (answer === 'no-claim') {
      if (lacked.has(answer))
        throw new BilletError('failed', `${claim} is gone; give the login the rights that it had`);
      await target.reclaim();
    } else {
      if (lacked.has(answer) || !runtimesDir) throw new BilletError('failed', `it has no Node ${OLDEST_NODE} or later`);
      await sendRuntime(env, target, signal);
    }
    lacked.add(answer);
  }
}

/** Waits for an agent's socket, with the limits and the errors of a script that relays to it. */
function untilReached({ clock }: Env, reaching: Promise<Duplex>, signal: AbortSignal): Promise<AgentStreams> {
  return new Promise((resolve, reject) => {
    const cancelTimer = clock.after(SILENCE_TIMEOUT_MS, () => reject(new BilletError('failed', 'it does not answer')));
    signal.addEventListener('abort', () => reject(signal.reason));
    reaching
      .then((socket) => resolve({ stdin: socket, stdout: socket }))
      .catch((error) => reject(new BilletError('failed', messageOf(error))))
      .finally(cancelTimer);
  });
}

async function sendRuntime(env: Env, target: AgentTarget, signal: AbortSignal): Promise<void> {
  const objections: string[] = [];
  for (const runtime of env.runtimes(target.location)) {
    const objection = await installRuntime(env, target, runtime, signal).catch((error) => {
      throw new BilletError('failed', `cannot send it ${runtime.description}: ${messageOf(error)}`);
    });
    if (!objection) return;
    objections.push(`${runtime.description} ${objection}`);
  }
  const advice = `install Node there, or name a "runtime" for it in the location`;
  throw new BilletError(
    'failed',
    `it has no Node ${OLDEST_NODE} or later, and ${objections.join(', and ')}; ${advice}`,
  );
}

/** Gives the machine's objection, or nothing once the runtime is in place. */
async function installRuntime(env: Env, target: AgentTarget, runtime: Runtime, signal: AbortSignal): Promise<string> {
  const home = `${target.instance.runtimesDir}/${runtime.name}`;
  const once = async (argv: string[], payload?: () => Readable): Promise<string> => {
    const { channel, answer } = await runScript(env, target, argv, signal, payload);
    channel.stdin.end();
    return answer;
  };
  const { processor = '', loader = '' } = runtime.needs;
  const objection = await once(script(CHECK_RUNTIME, home, processor, loader));
  if (objection) return objection;
  const { size, content } = await runtime.open();
  try {
    return await once(script(INSTALL_RUNTIME, home, String(size), runtime.archive ? 'archive' : ''), () => content);
  } finally {
    content.destroy();
  }
}

async function runScript(
  { clock }: Env,
  { provider, instance }: AgentTarget,
  argv: string[],
  signal: AbortSignal,
  payload?: () => Readable,
): Promise<{ channel: Channel; answer: string }> {
  const channel = provider.machines.exec(instance, argv, signal);
  let cancelTimer = (): void => {};
  const wait = (): void => {
    cancelTimer();
    cancelTimer = clock.after(SILENCE_TIMEOUT_MS, () =>
      channel.stdout.destroy(new BilletError('failed', 'it does not answer')),
    );
  };
  wait();
  try {
    return {
      channel,
      answer: await answerOf(channel, payload && ((): Readable => payload().on('data', wait))),
    };
  } catch (error) {
    // Only an error of the provider's own means that the machine is out of reach.
    throw error === channel.stdout.errored ? error : new BilletError('failed', messageOf(error));
  } finally {
    cancelTimer();
  }
}
