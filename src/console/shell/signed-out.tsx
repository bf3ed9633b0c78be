import type { VNode } from 'preact';
import type { Session } from '../data/session.ts';
import { Logo } from '../ui/icon.tsx';

export function SignedOut({ session }: { session: Session }): VNode {
  return (
    <main class="signed-out">
      <Logo />
      {session.kind === 'closed' ? (
        <>
          <h1>Sign in to billet</h1>
          <p>{session.why} For a link that signs you in, run:</p>
          <code class="command">billet console</code>
        </>
      ) : (
        <>
          <h1>The controller is out of reach</h1>
          <p>This page keeps trying. To see whether it runs:</p>
          <code class="command">billet controller status</code>
        </>
      )}
    </main>
  );
}
