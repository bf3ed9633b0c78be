import { connect, createServer } from 'node:net';

/** A socket for the `lxd` location that accepts, and says nothing until `answerFrom` names a real LXD's socket. */
export async function slowLxd(path) {
  const clients = new Set();
  let real;
  const relay = (client) => {
    const upstream = connect(real).on('error', () => client.destroy());
    client.on('close', () => upstream.destroy());
    client.pipe(upstream).pipe(client);
  };
  const server = createServer((client) => {
    clients.add(client);
    client.on('error', () => {}).on('close', () => clients.delete(client));
    if (real) relay(client);
  });
  await new Promise((resolve) => server.listen({ path, backlog: 4096 }, resolve));
  return {
    answerFrom(socket) {
      real = socket;
      for (const client of clients) relay(client);
    },
    close() {
      for (const client of clients) client.destroy();
      server.close();
    },
  };
}
