// The page's one event stream, and the state of its connection.
import { batch, computed, effect, signal } from '@preact/signals';
import type { StreamEvent } from '../../model/api/events.ts';
import { readLines } from './api.ts';
import { isSignedIn } from './session.ts';

/** Events are delivered in batches at this interval, so that a thousand of them cost one render. */
const BATCH_MS = 60;
/** The controller pings every 10 s, so a connection that is quiet for this long is dead. */
const SILENCE_TIMEOUT_MS = 25_000;
const RETRY_MS = 1000;
/** A hidden tab disconnects after this time, since a browser has only six connections for all the tabs of one site. */
const HIDDEN_TIMEOUT_MS = 10_000;

type Connection = { state: 'connecting' | 'live' } | { state: 'down'; since: number };

export const connection = signal<Connection>({ state: 'connecting' });
export const isLive = computed(() => connection.value.state === 'live');
export const isDown = computed(() => connection.value.state === 'down');

const listeners = new Set<(events: StreamEvent[]) => void>();

export function listen(listener: (events: StreamEvent[]) => void): () => void {
  listeners.add(listener);
  return () => listeners.delete(listener);
}

export function keepConnected(): void {
  const seen = signal(!document.hidden);
  let leaving: number | undefined;
  const note = (): void => {
    seen.value = !document.hidden;
  };
  document.addEventListener('visibilitychange', () => {
    clearTimeout(leaving);
    leaving = setTimeout(note, document.hidden ? HIDDEN_TIMEOUT_MS : 0);
  });
  effect(() => (isSignedIn.value && seen.value ? connect() : undefined));
}

let waiting: StreamEvent[] = [];

function deliver(event: StreamEvent): void {
  if (waiting.push(event) > 1) return;
  const flush = (): void => {
    const events = waiting;
    waiting = [];
    for (const listener of [...listeners]) listener(events);
  };
  setTimeout(() => batch(flush), event.kind === 'reset' ? 0 : BATCH_MS);
}

/**
 * Connects, and returns a function that disconnects. EventSource is not used: it dispatches thousands of events one by
 * one, cannot resume after a silence, and does not say why it was refused.
 */
function connect(): () => void {
  let wanted = true;
  let attempt: AbortController;
  let timer: number | undefined;
  let heardAt = Date.now();
  let lastId: string | undefined;

  const expectMore = (): void => {
    clearTimeout(timer);
    timer = setTimeout(() => attempt.abort(), SILENCE_TIMEOUT_MS);
  };
  const lose = (): void => {
    if (!wanted) return;
    if (!isDown.peek()) connection.value = { state: 'down', since: heardAt };
    clearTimeout(timer);
    timer = setTimeout(open, RETRY_MS);
  };
  const open = (): void => {
    let id = lastId;
    let data = '';
    const receive = (lines: string[]): void => {
      heardAt = Date.now();
      expectMore();
      if (!isLive.peek()) connection.value = { state: 'live' };
      for (const line of lines) {
        if (line.startsWith('id:')) id = line.slice('id:'.length).trim();
        else if (line.startsWith('data:')) data += line.slice('data:'.length);
        else if (line === '' && data) {
          deliver(JSON.parse(data));
          [lastId, data] = [id, ''];
        }
      }
    };
    attempt = new AbortController();
    expectMore();
    readLines('/events', { signal: attempt.signal, headers: id ? { 'last-event-id': id } : {} }, receive).then(
      lose,
      lose,
    );
  };

  open();
  return () => {
    wanted = false;
    attempt.abort();
    clearTimeout(timer);
    connection.value = { state: 'connecting' };
  };
}
