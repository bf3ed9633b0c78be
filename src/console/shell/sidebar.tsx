import type { VNode } from 'preact';
import { connection } from '../data/feed.ts';
import { useLive } from '../data/live.ts';
import { session, signOut } from '../data/session.ts';
import { deploymentList } from '../data/sources.ts';
import { links, route } from '../routes.ts';
import { Button, IconButton } from '../ui/button.tsx';
import { openDialog } from '../ui/dialog.tsx';
import { Icon, Logo } from '../ui/icon.tsx';
import { Mark, toneOf } from '../ui/state.tsx';
import { toastFailure } from '../ui/toasts.tsx';
import { Palette } from './palette.tsx';
import { switchTheme } from './theme.ts';

/** The most deployments in the sidebar. The rest are in the list of deployments, and in the palette. */
const MAX_LISTED = 30;
const CONNECTIONS = { live: ['good', 'Live'], connecting: ['busy', 'Connecting'], down: ['bad', 'Offline'] } as const;

export function Sidebar({ skip }: { skip(): void }): VNode {
  const { view } = route.value;
  return (
    <header class="sidebar">
      <button type="button" class="button skip" onClick={skip}>
        Skip to the content
      </button>
      <div class="brand">
        <Logo />
        <span class="wide">billet</span>
        <Connection />
      </div>
      <Button icon="search" class="button jump" onClick={() => openDialog(<Palette />)}>
        <span class="wide">Jump to…</span>
        <kbd>{navigator.platform.startsWith('Mac') ? '⌘K' : 'Ctrl K'}</kbd>
      </Button>
      <nav aria-label="Main">
        <a href={links.deployments} aria-current={view === 'deployments' && 'page'}>
          <Icon name="deployments" />
          <span class="wide">Deployments</span>
        </a>
        <Deployments />
        <a href={links.operations} aria-current={view === 'operations' && 'page'}>
          <Icon name="operations" />
          <span class="wide">Operations</span>
        </a>
      </nav>
      <Account />
    </header>
  );
}

function Connection(): VNode {
  const [tone, text] = CONNECTIONS[connection.value.state];
  return (
    <span class={`connection ${tone}`}>
      <Mark tone={tone} />
      {text}
    </span>
  );
}

function Deployments(): VNode {
  const { value: all = [] } = useLive(deploymentList);
  const current = 'deployment' in route.value && route.value.deployment;
  return (
    <div class="listed">
      {all.slice(0, MAX_LISTED).map(({ name, state }) => (
        <a key={name} href={links.deployment(name)} aria-current={name === current && 'true'}>
          <span>{name}</span>
          <Mark tone={toneOf(state)} label={state} />
        </a>
      ))}
      {all.length > MAX_LISTED && <a href={links.deployments}>{all.length - MAX_LISTED} more…</a>}
    </div>
  );
}

function Account(): VNode {
  const current = session.value;
  return (
    <div class="account">
      {current.kind === 'open' && (
        <span class="who">
          {current.name}
          <small>{current.role}</small>
        </span>
      )}
      <IconButton icon="theme" label="Switch between light and dark" onClick={switchTheme} />
      <IconButton icon="leave" label="Sign out" onClick={() => signOut().catch(toastFailure)} />
    </div>
  );
}
