import type { VNode } from 'preact';
import { useErrorBoundary, useLayoutEffect, useRef } from 'preact/hooks';
import { messageOf } from '../../model/errors.ts';
import { connection, isDown } from '../data/feed.ts';
import { session } from '../data/session.ts';
import { route } from '../routes.ts';
import { closeDialog, dialog } from '../ui/dialog.tsx';
import { Failure, Notice, Page } from '../ui/page.tsx';
import { dismissGoodNews, Toasts } from '../ui/toasts.tsx';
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
  const place = JSON.stringify(route.value);
  const first = useRef(place);
  useShortcuts();
  useLayoutEffect(() => {
    if (first.current === place) return;
    first.current = '';
    closeDialog();
    dismissGoodNews();
    scrollTo(0, 0);
    // The link that was followed has gone with its view, and the keyboard would have to start again from the top.
    if (!main.current?.contains(document.activeElement)) main.current?.focus({ preventScroll: true });
  }, [place]);
  return (
    <div class={isDown.value ? 'shell offline' : 'shell'}>
      <Sidebar skip={() => main.current?.focus()} />
      <main ref={main} tabIndex={-1}>
        <Outage />
        <Guarded key={place} />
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

/** A view that breaks says so, rather than go on showing what it showed last. */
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
