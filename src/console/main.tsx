import { render } from 'preact';
import { keepConnected } from './data/feed.ts';
import { openSession } from './data/session.ts';
import { followAddress } from './routes.ts';
import { App } from './shell/app.tsx';

// The session is opened first, since that takes the link's code out of the address.
void openSession();
addEventListener('hashchange', () => location.hash.startsWith('#code=') && openSession());
followAddress();
keepConnected();
render(<App />, document.getElementById('console') as HTMLElement);
