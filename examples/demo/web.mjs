import { readFile } from 'node:fs/promises';
import { createServer } from 'node:http';

const { BILLET_ADDRESS, BILLET_PORT_HTTP } = process.env;

createServer(async (request, response) => {
  console.log(request.method, request.url);
  response.setHeader('content-type', 'text/plain; charset=utf-8');
  response.end(await readFile('page.txt'));
}).listen(Number(BILLET_PORT_HTTP), BILLET_ADDRESS);
