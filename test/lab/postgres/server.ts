// Debian's PostgreSQL, for one file of tests.
import { execFile } from 'node:child_process';
import { appendFileSync, chmodSync, mkdirSync, mkdtempSync, readdirSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { afterAll, beforeAll } from 'vitest';

/** It has characters that a URL must escape. */
export const PASSWORD = 'dummy/pass@word';
const PORT = 15432;
const call = promisify(execFile);

function claimAddress() {
  for (let number = 1; ; number++)
    if (mkdirSync(`/run/lab-postgres/${number}`, { recursive: true })) return `127.0.54.${number}`;
}

export function postgres() {
  if (process.env.BILLET_LAB !== 'sealed') throw new Error('the server runs only inside test/lab/sealed.sh');
  const version = Math.max(...readdirSync('/usr/lib/postgresql').map(Number));
  const directory = mkdtempSync(join(tmpdir(), 'billet-postgres-'));
  const [data, log, address] = [join(directory, 'data'), join(directory, 'log'), claimAddress()];
  const asOwner = async (program, ...args) => {
    const path = `/usr/lib/postgresql/${version}/bin/${program}`;
    const user = ['--reuid=postgres', '--regid=postgres', '--clear-groups'];
    return (await call('setpriv', [...user, path, ...args], { cwd: '/', maxBuffer: 1 << 26 })).stdout;
  };
  const socket = ['-h', directory, '-p', String(PORT)];
  let made = 0;

  const server = {
    directory,
    start: () => asOwner('pg_ctl', 'start', '-w', '-D', data, '-l', log),
    /** As a crash does. */
    stop: () => asOwner('pg_ctl', 'stop', '-w', '-m', 'immediate', '-D', data),
    log: () => readFileSync(log, 'utf8'),
    /** Runs statements as the superuser, and gives their rows as lines. */
    sql: async (database, ...statements) =>
      (
        await asOwner(
          'psql',
          ...socket,
          '-qAt',
          '-v',
          'ON_ERROR_STOP=1',
          ...statements.flatMap((one) => ['-c', one]),
          database,
        )
      ).trim(),
    /** Gives the server's certificate, and another for the same address. */
    async offerTls() {
      const [own, stranger] = [join(directory, 'own.pem'), join(directory, 'stranger.pem')];
      for (const file of [own, stranger]) {
        const key = ['-newkey', 'ed25519', '-nodes', '-keyout', `${file}.key`];
        const names = ['-subj', '/CN=lab', '-addext', `subjectAltName=IP:${address}`];
        await call('openssl', ['req', '-x509', ...key, ...names, '-out', file]);
      }
      await call('chown', ['postgres', `${own}.key`]);
      const settings = `ssl = on\nssl_cert_file = '${own}'\nssl_key_file = '${own}.key'\n`;
      appendFileSync(join(data, 'postgresql.conf'), settings);
      await server.stop();
      await server.start();
      return { own, stranger };
    },
    /** An empty database, owned by a user with no other rights. */
    async database(options = '') {
      const name = `store${++made}`;
      await server.sql('postgres', `create database ${name} owner billet ${options}`);
      return {
        name,
        url: `postgres://billet:${encodeURIComponent(PASSWORD)}@${address}:${PORT}/${name}`,
        sql: (...statements) => server.sql(name, ...statements),
        dump: () => asOwner('pg_dump', ...socket, name),
      };
    },
  };

  beforeAll(async () => {
    chmodSync(directory, 0o777);
    await asOwner(
      'initdb',
      '--no-sync',
      '--auth-host=scram-sha-256',
      '--auth-local=trust',
      '--no-locale',
      '-E',
      'UTF8',
      data,
    );
    // Only the server's processes are ever killed here, and what they wrote survives that without a sync.
    const settings = `listen_addresses = '${address}'\nport = ${PORT}\nunix_socket_directories = '${directory}'\nfsync = off\n`;
    appendFileSync(join(data, 'postgresql.conf'), settings);
    await server.start();
    await server.sql('postgres', `create user billet password '${PASSWORD}'`);
  });
  afterAll(async () => {
    await server.stop();
    rmSync(directory, { recursive: true, force: true });
  });
  return server;
}
