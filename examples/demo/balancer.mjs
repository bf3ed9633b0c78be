import { readFile } from 'node:fs/promises';
import { createServer, request as forward } from 'node:http';

const { BILLET_ADDRESS, BILLET_PORT_HTTP } = process.env;
let turn = 0;

createServer(async (request, response) => {
  // A browser asks for an icon after each page, which would keep every page on one of two backends.
  if (request.url === '/favicon.ico') return response.writeHead(404).end();
  const backends = JSON.parse(await readFile('backends.json', 'utf8'));
  if (backends.length === 0) return response.writeHead(503).end('No web unit is ready.\n');

  const { address, port } = backends[turn++ % backends.length];
  const { method, url: path, headers } = request;
  const upstream = forward({ host: address, port, method, path, headers }, (answer) => {
    answer.pipe(response.writeHead(answer.statusCode, answer.headers));
  });
  upstream.on('error', () => (response.headersSent ? response.destroy() : response.writeHead(502).end()));
  request.pipe(upstream);
}).listen(Number(BILLET_PORT_HTTP), BILLET_ADDRESS);
