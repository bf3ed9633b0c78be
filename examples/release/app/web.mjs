// A POST takes an order, and a GET counts those that have been shipped.
import { readFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { query } from './database.mjs';

const version = readFileSync(new URL('VERSION', import.meta.url));

async function answer({ method, url }) {
  if (url === '/version') return version;
  if (method === 'POST') return `Order ${await query('INSERT INTO orders DEFAULT VALUES RETURNING id')} taken\n`;
  return `${await query('SELECT count(*) FROM orders WHERE shipped')} shipped\n`;
}

createServer(async (request, response) => {
  try {
    response.end(await answer(request));
  } catch (error) {
    console.error(error.message);
    response.writeHead(503).end('The database does not answer.\n');
  }
}).listen(Number(process.env.BILLET_PORT_HTTP), process.env.BILLET_ADDRESS);
