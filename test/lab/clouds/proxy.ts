// Stands between a controller and a cloud, and loses or delays the request that a test picks.
import { createServer } from 'node:http';
import { onTestFinished } from 'vitest';

/** Sends `{ method, path, headers, body }` on to a server, and gives `{ status, headers, body }`. Bodies are text. */
export async function forward(origin, { method, path, headers, body }) {
  const { host, connection, expect, 'content-length': _, ...passed } = headers;
  const reply = await fetch(origin + path, { method, headers: passed, body: body || undefined, redirect: 'manual' });
  const kept = [...reply.headers].filter(
    ([name]) => !/^(connection|content-(length|encoding)|transfer-encoding)$/.test(name),
  );
  return { status: reply.status, headers: Object.fromEntries(kept), body: await reply.text() };
}

/**
 * A proxy on a loopback port of its own, closed when the test ends. `deliver(request)` takes a request to the cloud,
 * as `forward` does. `stepOf(request)` names it, or gives nothing for one that is no step.
 */
export async function newProxy({ stepOf, deliver }) {
  const traps = new Set();
  const steps = [];

  const server = createServer(async (incoming, outgoing) => {
    // A client that is killed while it sends has made no request.
    const chunks = await incoming.toArray().catch(() => undefined);
    if (!chunks) return;
    const { method, url: path, headers } = incoming;
    const request = { method, path, headers, body: Buffer.concat(chunks).toString() };
    const step = stepOf(request);
    if (step) steps.push(step);
    const [trap] = [...traps].filter((one) => one.step === step && --one.nth <= 0);
    if (trap) return trap.spring(request, outgoing);
    // Nothing waits for a request that is under way when its test ends.
    const reply = await deliver(request).catch((error) => ({ status: 502, body: String(error.stack) }));
    outgoing.writeHead(reply.status, reply.headers).end(reply.body);
  });
  // Its closing of an idle connection would be a fault that no test asked for.
  server.keepAliveTimeout = 0;
  await new Promise((resolve) => server.listen(0, '127.0.0.1', resolve));
  onTestFinished(() => server.close().closeAllConnections());

  return {
    url: `http://127.0.0.1:${server.address().port}`,
    /** Those seen so far, in order. */
    steps,
    /**
     * Catches the next request of a step, or with `Step#2` the one after, and leaves its client waiting. With the
     * fault `lost`, the cloud gets it at once and its reply is dropped. With `late`, it gets it only at `deliver()`.
     * A trap that `sticks` also catches the step's later requests, until it is cut.
     */
    trap(name, fault, { sticks = false } = {}) {
      const [step, nth = '1'] = name.split('#');
      const caught = [];
      const handle = {
        isSprung: false,
        /** Breaks the client's connection. */
        cut() {
          traps.delete(trap);
          for (const { outgoing } of caught) outgoing.destroy();
        },
        deliver: () => (caught.at(-1).delivery ??= deliver(caught.at(-1).request)),
      };
      const trap = {
        step,
        nth: Number(nth),
        async spring(request, outgoing) {
          if (!sticks) traps.delete(trap);
          caught.push({ request, outgoing });
          if (fault === 'lost') await handle.deliver();
          handle.isSprung = true;
        },
      };
      traps.add(trap);
      return handle;
    },
  };
}
