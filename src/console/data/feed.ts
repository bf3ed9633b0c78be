// The one event stream, and whether the page can be believed.
import { batch, computed, effect, signal } from '@preact/signals';
import type { StreamEvent } from '../../model/events.ts';
import { checkSession, isSignedIn } from './session.ts';

/** Events are handed on in batches, so that a thousand of them cost one drawing. */
const BATCH = 60;
/** The controller pings every 10 s, so a connection that is quiet for this long is dead. */
const SILENCE = 25_000;
const RETRY = 2000;
/** A browser has six connections for all the tabs of one site, so a tab that nobody looks at gives up its own. */
const UNSEEN = 10_000;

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
    leaving = setTimeout(note, document.hidden ? UNSEEN : 0);
  });
  effect(() => (isSignedIn.value && seen.value ? connect() : undefined));
}

/** Returns the function that disconnects. */
function connect(): () => void {
  let source: EventSource | undefined;
  let reopening: number | undefined;
  let heardAt = Date.now();
  let events: StreamEvent[] = [];

  const flush = (): void => {
    const due = events;
    events = [];
    batch(() => {
      for (const listener of [...listeners]) listener(due);
    });
  };
  const lose = (): void => {
    if (!isDown.peek()) connection.value = { state: 'down', since: heardAt };
  };
  const reopenAfter = (delay: number): void => {
    clearTimeout(reopening);
    reopening = setTimeout(() => {
      lose();
      open();
    }, delay);
  };
  const hear = (): void => {
    heardAt = Date.now();
    if (!isLive.peek()) connection.value = { state: 'live' };
    reopenAfter(SILENCE);
  };
  const open = (): void => {
    source?.close();
    source = new EventSource('/v1/events');
    source.onopen = hear;
    source.onmessage = ({ data }) => {
      const event: StreamEvent = JSON.parse(data);
      if (events.push(event) > 1) return;
      hear();
      setTimeout(flush, event.kind === 'reset' ? 0 : BATCH);
    };
    source.onerror = () => {
      lose();
      // After a lost connection the browser resumes by itself. After a refusal it gives up.
      if (source?.readyState !== EventSource.CLOSED) return;
      void checkSession();
      reopenAfter(RETRY);
    };
    reopenAfter(SILENCE);
  };

  open();
  return () => {
    source?.close();
    clearTimeout(reopening);
    connection.value = { state: 'connecting' };
  };
}
