import { once } from 'node:events';
import { createServer } from 'node:http';
import { connect } from 'node:net';
import { expect, onTestFinished, test } from 'vitest';
import { serve } from '../../src/api/server/app.ts';
import { route } from '../../src/api/server/route.ts';
import { LocationRegistry } from '../../src/providers/traits.ts';

test('a stream ends when its client has left while its token was being checked', async () => {
  let ended = false;
  const events = route({
    at: 'GET /events',
    name: 'followEvents',
    summary: '',
    access: 'viewer',
    response: 'Event',
    type: 'text/event-stream',
    async stream(_request, send, signal) {
      await send({ kind: 'reset' });
      if (!signal.aborted) await once(signal, 'abort');
      ended = true;
    },
  });
  const authenticator = {
    local: false,
    checkOrigin() {},
    async identify({ socket }) {
      client.destroy();
      await new Promise((resolve) => socket.on('close', resolve));
      return { name: 'ci', role: 'viewer' as const };
    },
  };
  const server = createServer(
    serve([events], { log: console, locationTypes: new LocationRegistry([]) })(authenticator),
  ).listen(0, '127.0.0.1');
  onTestFinished(() => void server.close());
  await once(server, 'listening');
  const client = connect(server.address().port, '127.0.0.1');
  client.write('GET /v1/events HTTP/1.1\r\nhost: localhost\r\n\r\n');
  await expect.poll(() => ended).toBe(true);
});
