// Finds the sockets that listen on a TCP port, and the processes that hold them.
import { open, readFile } from 'node:fs/promises';
import { connect, isIP, SocketAddress } from 'node:net';
import { endianness } from 'node:os';
import { batched } from '../waiting.ts';
import { linkOf, listOf } from './proc-files.ts';
import { describeProcess } from './process-info.ts';
import { byAge, type ProcessEntry, processTable, scanProcesses } from './process-table.ts';

interface Listener {
  address: string;
  port: number;
  uid: number;
  /** The link target, in /proc/PID/fd, of a descriptor for this socket. */
  socket: string;
}

const LISTENING = /^ *\d+: (\w+):(\w+) \S+ 0A \S+ \S+ \S+ +(\d+) +\S+ (\d+)/gm;
/**
 * Matches connections that are established, being accepted, or closed only by a client that may still await its reply.
 */
const IN_USE = /^ *\d+: (\w+):(\w+) \S+ 0[138] /gm;
const NOT_LISTENING = /\n *\d+: \S+ \S+ 0[^A] /;
const HEAD_CHUNK_BYTES = 512;

export function isWildcard({ address }: Listener): boolean {
  return address === '0.0.0.0' || address === '::';
}

/**
 * Tries to connect, and returns the reason for failure or undefined. This is far cheaper than reading /proc/net/tcp.
 */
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
/**
 * Readers of the kernel's socket tables. A read walks every connection of the host, so concurrent callers share one.
 */
const TABLES = PATHS.map((path) => batched<void, string>(() => readFile(path, 'latin1').catch(() => '')));
const HEADS = PATHS.map((path) => batched<void, string>(() => readHead(path).catch(() => '')));

/**
 * Reads a socket table up to its first connection. Linux lists listeners first, and walks only as far as a read asks.
 */
async function readHead(path: string): Promise<string> {
  const buffer = Buffer.allocUnsafe(HEAD_CHUNK_BYTES);
  const file = await open(path);
  try {
    for (let table = ''; ; ) {
      const { bytesRead } = await file.read(buffer);
      table += buffer.toString('latin1', 0, bytesRead);
      if (bytesRead === 0 || NOT_LISTENING.test(table.slice(-2 * HEAD_CHUNK_BYTES))) return table;
    }
  } finally {
    await file.close();
  }
}

/** The sockets that a connection to this address and port would reach. */
export async function findListeners(address: string, port: number): Promise<Listener[]> {
  const found = await listenersIn(HEADS, address, port);
  // A sandbox that emulates the kernel may list sockets in any order, so read the whole tables before saying "none".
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

/** The given processes that have one of the sockets open. */
export function holdersAmong(processes: ProcessEntry[], listeners: Listener[]): ProcessEntry[] {
  const sockets = new Set(listeners.map(({ socket }) => socket));
  if (sockets.size === 0) return [];
  return processes.filter(({ pid }) => listOf(pid, 'fd').some((fd) => sockets.has(linkOf(pid, `fd/${fd}`))));
}

/**
 * Every process that holds one of the sockets, oldest first. An agent that is not root cannot see other users' sockets.
 */
export function allHolders(listeners: Listener[]): ProcessEntry[] {
  scanProcesses();
  return holdersAmong([...processTable().table.values()], listeners).sort(byAge);
}

/** The error for a port that a process outside the unit holds. */
export function describePortConflict(listeners: Listener[], [holder] = allHolders(listeners)): string {
  const { address, port, uid } = listeners[0] as Listener;
  const who = holder ? describeProcess(holder) : `a process of user ${uid}`;
  return `${address}:${port} is held by ${who}, which is not part of this unit; stop it, or choose another port`;
}
