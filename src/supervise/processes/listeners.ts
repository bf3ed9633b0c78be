// Who listens on a TCP port.
import { open, readFile } from 'node:fs/promises';
import { connect, isIP, SocketAddress } from 'node:net';
import { endianness } from 'node:os';
import { batched } from '../waiting.ts';
import { linkOf, listOf } from './proc-files.ts';
import { describeProcess } from './process-info.ts';
import { byAge, census, type Sighting, takeCensus } from './process-table.ts';

interface Listener {
  address: string;
  port: number;
  uid: number;
  /** What a descriptor of it links to in /proc. */
  socket: string;
}

const LISTENING = /^ *\d+: (\w+):(\w+) \S+ 0A \S+ \S+ \S+ +(\d+) +\S+ (\d+)/gm;
/** Established, being accepted, or closed only by the client, who may still wait for its answer. */
const IN_USE = /^ *\d+: (\w+):(\w+) \S+ 0[138] /gm;
const NOT_LISTENING = /\n *\d+: \S+ \S+ 0[^A] /;
const A_FEW_LINES = 512;

export function isWildcard({ address }: Listener): boolean {
  return address === '0.0.0.0' || address === '::';
}

/** Why a connection fails, or nothing if it is accepted. Far cheaper than reading the kernel's tables. */
export function tryConnect(address: string, port: number, timeout: number): Promise<string | undefined> {
  return new Promise((resolve) => {
    const finish = (failure?: string): void => {
      socket.destroy();
      resolve(failure);
    };
    const socket = connect({ host: address, port, timeout }, finish)
      .on('timeout', () => finish('no answer'))
      .on('error', (error) => finish(describeNetworkError(error)));
  });
}

export function describeNetworkError(error: NodeJS.ErrnoException): string {
  return error.code === 'ECONNREFUSED' ? 'connection refused' : error.message;
}

/** The kernel prints an address as 32-bit words in its own byte order. */
function decodeAddress(hex: string): string {
  const bytes = Buffer.from(hex, 'hex');
  if (endianness() === 'LE') bytes.swap32();
  if (bytes.length === 4) return bytes.join('.');
  const address = bytes.toString('hex').replace(/.{4}(?!$)/g, '$&:');
  return new SocketAddress({ address, family: 'ipv6' }).address.replace(/^::ffff:(?=.*\.)/, '');
}

const PATHS = ['/proc/net/tcp', '/proc/net/tcp6'];
/** A read walks every connection of the host. */
const TABLES = PATHS.map((path) => batched<void, string>(() => readFile(path, 'latin1').catch(() => '')));
const HEADS = PATHS.map((path) => batched<void, string>(() => readHead(path).catch(() => '')));

/** Up to the first connection. Linux lists listeners first, and walks on only as far as a read asks. */
async function readHead(path: string): Promise<string> {
  const buffer = Buffer.allocUnsafe(A_FEW_LINES);
  const file = await open(path);
  try {
    for (let table = ''; ; ) {
      const { bytesRead } = await file.read(buffer);
      table += buffer.toString('latin1', 0, bytesRead);
      if (bytesRead === 0 || NOT_LISTENING.test(table.slice(-2 * A_FEW_LINES))) return table;
    }
  } finally {
    await file.close();
  }
}

/** The sockets that a connection to this address and port would reach. */
export async function findListeners(address: string, port: number): Promise<Listener[]> {
  const found = await listenersIn(HEADS, address, port);
  // A sandbox that stands in for the kernel may list them in any order.
  return found.length > 0 ? found : listenersIn(TABLES, address, port);
}

async function listenersIn(tables: typeof TABLES, address: string, port: number): Promise<Listener[]> {
  const wanted = isIP(address) === 6 ? new SocketAddress({ address, family: 'ipv6' }).address : address;
  const wildcards: Listener[] = [];
  for (const read of tables) {
    const listeners = parseTable(await read(), port);
    // A host's name could stand for any of its addresses.
    const exact = listeners.filter((listener) => listener.address === wanted || !isIP(address));
    if (exact.length > 0) return exact;
    wildcards.push(...listeners.filter(isWildcard));
  }
  return wildcards;
}

/** The sockets that listen on this port, at any address. */
export async function findListenersAnywhere(port: number): Promise<Listener[]> {
  return (await Promise.all(TABLES.map((read) => read()))).flatMap((table) => parseTable(table, port));
}

export async function portsInUse(): Promise<number[]> {
  const tables = await Promise.all(TABLES.map((read) => read()));
  return [...tables.join('').matchAll(LISTENING)].map(([, , port = '']) => Number.parseInt(port, 16));
}

/** Whether a client is still connected to one of these ports. */
export async function hasConnections(
  { address, sharesHost }: { address: string; sharesHost: boolean },
  ports: number[],
): Promise<boolean> {
  const tables = await Promise.all(TABLES.map((read) => read()));
  for (const [, local = '', port = ''] of tables.join('').matchAll(IN_USE)) {
    if (ports.includes(Number.parseInt(port, 16)) && (!sharesHost || decodeAddress(local) === address)) return true;
  }
  return false;
}

function parseTable(table: string, port: number): Listener[] {
  const listeners: Listener[] = [];
  for (const [, address = '', hexPort = '', uid, inode] of table.matchAll(LISTENING)) {
    if (Number.parseInt(hexPort, 16) !== port) continue;
    listeners.push({ address: decodeAddress(address), port, uid: Number(uid), socket: `socket:[${inode}]` });
  }
  return listeners;
}

/** Those of the processes that have one of the sockets open. */
export function holdersAmong(processes: Sighting[], listeners: Listener[]): Sighting[] {
  const sockets = new Set(listeners.map(({ socket }) => socket));
  if (sockets.size === 0) return [];
  return processes.filter(({ pid }) => listOf(pid, 'fd').some((fd) => sockets.has(linkOf(pid, `fd/${fd}`))));
}

/** Eldest first. Another user's processes are hidden from an agent that is not root. */
export function allHolders(listeners: Listener[]): Sighting[] {
  takeCensus();
  return holdersAmong([...census().table.values()], listeners).sort(byAge);
}

export function describeStranger(listeners: Listener[], [holder] = allHolders(listeners)): string {
  const { address, port, uid } = listeners[0] as Listener;
  const who = holder ? describeProcess(holder) : `a process of user ${uid}`;
  return `${address}:${port} is held by ${who}, which is not part of this unit; stop it, or choose another port`;
}
