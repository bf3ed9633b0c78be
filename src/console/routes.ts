// Every view has an address, in the fragment.
import { signal } from '@preact/signals';

export type Tab = 'overview' | 'units' | 'operations' | 'revisions';

export type Route =
  | { view: 'deployments' | 'operations' | 'unknown' }
  | { view: 'operation'; id: string }
  | { view: 'deploy'; deployment?: string }
  | { view: 'deployment'; deployment: string; tab: Tab }
  | { view: 'application' | 'unit' | 'machine'; deployment: string; id: string };

/** Ids keep their slashes, so that an address reads as `units/web/0`. */
function address(...parts: string[]): string {
  return `#/${parts.map((part) => encodeURIComponent(part).replaceAll('%2F', '/')).join('/')}`;
}

export const links = {
  deployments: address(),
  operations: address('operations'),
  operation: (id: string): string => address('operations', id),
  deploy: (deployment?: string): string =>
    deployment ? address('deployments', deployment, 'deploy') : address('deploy'),
  deployment: (name: string, tab: Tab = 'overview'): string =>
    tab === 'overview' ? address('deployments', name) : address('deployments', name, tab),
  application: (deployment: string, id: string): string => address('deployments', deployment, 'applications', id),
  unit: (deployment: string, id: string): string => address('deployments', deployment, 'units', id),
  machine: (deployment: string, id: string): string => address('deployments', deployment, 'machines', id),
};

function partsOf(fragment: string): string[] | undefined {
  try {
    return fragment.replace(/^#/, '').split('/').filter(Boolean).map(decodeURIComponent);
  } catch {
    return undefined;
  }
}

export function parseRoute(fragment: string): Route {
  const [section = 'deployments', name, part, ...rest] = partsOf(fragment) ?? ['unknown'];
  if (section === 'deploy' && !name) return { view: 'deploy' };
  if (section === 'operations' && !part) return name ? { view: 'operation', id: name } : { view: 'operations' };
  if (section !== 'deployments') return { view: 'unknown' };
  if (!name) return { view: 'deployments' };

  const id = rest.join('/');
  if (!id) {
    if (part === 'deploy') return { view: 'deploy', deployment: name };
    if (!part || part === 'units' || part === 'operations' || part === 'revisions')
      return { view: 'deployment', deployment: name, tab: (part as Tab | undefined) ?? 'overview' };
  } else if (part === 'applications') return { view: 'application', deployment: name, id };
  else if (part === 'units') return { view: 'unit', deployment: name, id };
  else if (part === 'machines') return { view: 'machine', deployment: name, id };
  return { view: 'unknown' };
}

export const route = signal<Route>({ view: 'deployments' });

export function followAddress(): void {
  const read = (): void => {
    route.value = parseRoute(location.hash);
  };
  addEventListener('hashchange', read);
  read();
}

export function go(link: string): void {
  location.hash = link;
}
