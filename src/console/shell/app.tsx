import type { VNode } from 'preact';
import { useErrorBoundary, useLayoutEffect, useRef } from 'preact/hooks';
import { messageOf } from '../../model/errors.ts';
import { connection, isDown } from '../data/feed.ts';
import { session } from '../data/session.ts';
import { route } from '../routes.ts';
import { closeDialog, dialog } from '../ui/dialog.tsx';
import { Failure, Notice, Page } from '../ui/page.tsx';
import { dismissSuccess, Toasts } from '../ui/toasts.tsx';
import { useShortcuts } from './shortcuts.tsx';
import { Sidebar } from './sidebar.tsx';
import { SignedOut } from './signed-out.tsx';
import { View } from './view.tsx';

export function App(): VNode | null {
  const current = session.value;
  if (current.kind === 'opening') return null;
  return current.kind === 'open' ? <Shell /> : <SignedOut session={current} />;
}

function Shell(): VNode {
  const main = useRef<HTMLElement>(null);
  const address = JSON.stringify(route.value);
  const first = useRef(address);
  useShortcuts();
  useLayoutEffect(() => {
    if (first.current === address) return;
    first.current = '';
    closeDialog();
    dismissSuccess();
    scrollTo(0, 0);
    // The focus moves to the new view. The followed link is gone, so the keyboard would otherwise start from the top.
    if (!main.current?.contains(document.activeElement)) main.current?.focus({ preventScroll: true });
  }, [address]);
  return (
    <div class={isDown.value ? 'shell offline' : 'shell'}>
      <Sidebar skip={() => main.current?.focus()} />
      <main ref={main} tabIndex={-1}>
        <Outage />
        <Guarded key={address} />
      </main>
      <Toasts />
      <OpenDialog />
    </div>
  );
}

function OpenDialog(): VNode | null {
  return dialog.value;
}

function Outage(): VNode | null {
  const current = connection.value;
  if (current.state !== 'down') return null;
  return (
    <div class="outage" role="alert">
      <Notice tone="warn">
        <strong>The controller is out of reach.</strong> This is how things stood at{' '}
        {new Date(current.since).toLocaleTimeString()}. Trying again…
      </Notice>
    </div>
  );
}

/** Shows an error if the view throws, so that a broken view does not go on showing stale data. */
function Guarded(): VNode {
  const [error] = useErrorBoundary((thrown) => reportError(thrown));
  return (
    <div class="page">
      {error ? (
        <Page title="This view broke">
          <Failure error={`internal error: ${messageOf(error)}; load the page again`} />
        </Page>
      ) : (
        <View route={route.peek()} />
      )}
    </div>
  );
}
