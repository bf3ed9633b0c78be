// Counts visits in the database. It asks through psql, so that it needs no package from npm.
import { execFile } from 'node:child_process';
import { createServer } from 'node:http';

const { BILLET_ADDRESS, BILLET_PORT_HTTP, BILLET_UNIT } = process.env;

createServer((_request, response) => {
  execFile('psql', ['-XqAt', '-c', 'INSERT INTO visits DEFAULT VALUES RETURNING id'], (error, visit) => {
    if (!error) return response.end(`Visit ${visit.trim()}, served by ${BILLET_UNIT}\n`);
    console.error(error.message);
    response.writeHead(503).end('The database does not answer.\n');
  });
}).listen(Number(BILLET_PORT_HTTP), BILLET_ADDRESS);
