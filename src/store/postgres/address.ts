// A database's URL. It may hold a password, so only what `describe` gives is ever shown.
import { BilletError } from '../../model/errors.ts';

function refuse(why: string): never {
  throw new BilletError('invalid', `cannot use BILLET_DATABASE_URL: ${why}`);
}

function parse(given: string): URL {
  const text = given.trim();
  const [, rest] = /^postgres(?:ql)?:\/\/(.*)$/s.exec(text) ?? [];
  if (rest === undefined) refuse('it is not a PostgreSQL URL; write postgres://USER:PASSWORD@HOST/DATABASE');
  // Part of a password would be taken for the host or the database, and shown as that.
  if (/[/?#].*@|#|\s|%(?![0-9a-f]{2})/is.test(rest))
    refuse('it has a stray @ / ? # % or space; in a user or a password, write these as %40 %2F %3F %23 %25 %20');
  // A user with no host, as for a unix socket, is fine by PostgreSQL but not by `URL`.
  const whole = text.replace(/@(?=[/?]|$)/, '@localhost');
  if (!URL.canParse(whole))
    refuse('its host or port cannot be read; write postgres://USER:PASSWORD@HOST:PORT/DATABASE');
  return new URL(whole);
}

export function describe(text: string): string {
  const { host, pathname, searchParams } = parse(text);
  return `PostgreSQL at ${searchParams.get('host') ?? (host || 'localhost')}${pathname}`;
}

/**
 * Checks a URL that is to be stored. It must stand alone, since the controller has neither this command's environment
 * nor its working directory.
 */
export function checkStandsAlone(text: string, env: NodeJS.ProcessEnv): void {
  const { password, searchParams } = parse(text);
  if (env.PGSSLMODE && !searchParams.has('sslmode'))
    refuse('the controller does not read PGSSLMODE; add ?sslmode= to the URL, or unset that');
  if (env.PGPASSWORD && !password && !searchParams.has('password'))
    refuse('the controller does not read PGPASSWORD; put the password in the URL, or unset that');
  for (const name of ['sslrootcert', 'sslcert', 'sslkey'])
    if (searchParams.get(name)?.startsWith('/') === false) refuse(`give ${name} as a whole path, from /`);
}

/** `client` is what the server shows these connections as. `sslmode` checks what it does for psql. */
export function connectionString(text: string, client: string): string {
  const url = parse(text);
  url.searchParams.set('application_name', client);
  url.searchParams.set('uselibpqcompat', 'true');
  return url.href;
}
