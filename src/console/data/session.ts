import { computed, signal } from '@preact/signals';
import type { Caller } from '../../model/api/access.ts';
import { isBilletError, messageOf } from '../../model/errors.ts';
import { get, post, remove, unauthorizedCount } from './api.ts';

export type Session =
  { kind: 'opening' | 'unreachable' } | ({ kind: 'open' } & Caller) | { kind: 'closed'; why?: string };

const RETRY_MS = 2000;

export const session = signal<Session>({ kind: 'opening' });
export const isSignedIn = computed(() => session.value.kind === 'open');
export const isOperator = computed(() => session.value.kind === 'open' && session.value.role === 'operator');

unauthorizedCount.subscribe((count) => {
  if (count > 0 && isSignedIn.peek()) session.value = { kind: 'closed', why: 'This session has ended.' };
});

/** Trades the link's code, if there is one, for a cookie. A spent link still opens where there is a cookie already. */
export async function openSession(): Promise<void> {
  const code = /^#code=(.+)/.exec(location.hash)?.[1];
  let why: string | undefined;
  if (code) {
    location.replace('#/');
    await post('/session', { code }).catch((error) => {
      why = isUnreachable(error) ? messageOf(error) : 'This link has been used already, or is too old.';
    });
  }
  try {
    session.value = { kind: 'open', ...(await get<Caller>('/session')) };
  } catch (error) {
    session.value = isUnreachable(error) ? { kind: 'unreachable' } : { kind: 'closed', why };
    if (isUnreachable(error)) setTimeout(openSession, RETRY_MS);
  }
}

export async function signOut(): Promise<void> {
  await remove('/session');
  sessionStorage.clear();
  session.value = { kind: 'closed', why: 'You have signed out.' };
}

function isUnreachable(error: unknown): boolean {
  return !isBilletError(error) || error.code !== 'unauthorized';
}
