// The controller's program, which the first command that needs it starts.
import { randomBytes } from 'node:crypto';
import { closeSync, openSync, readFileSync, rmSync } from 'node:fs';
import type { Server } from 'node:http';
import { createRequire } from 'node:module';
import { join } from 'node:path';
import { parseArgs } from 'node:util';
import { pino } from 'pino';
import { Controller } from '../controller/controller.ts';
import { Feed } from '../controller/feed.ts';
import type { Clock } from '../controller/world.ts';
import { providers } from '../providers/providers.ts';
import { openSqlite } from '../store/sqlite.ts';
import { Store } from '../store/store.ts';
import { serveAsDaemon } from '../system/daemon.ts';
import { controllerFolder } from '../system/home.ts';
import { startApi } from './api.ts';
import { runtimes } from './runtimes.ts';
import { openVault } from './vault.ts';

/** Long enough to tell watchers that it is closing. */
const FAREWELL = 50;

const clock: Clock = {
  now: Date.now,
  after(ms, then) {
    const timer = setTimeout(then, ms);
    return () => clearTimeout(timer);
  },
};

const { values } = parseArgs({
  options: { home: { type: 'string' }, package: { type: 'string' }, 'self-contained': { type: 'boolean' } },
});
const { home = '', package: installed = '', 'self-contained': selfContained = false } = values;
const folder = controllerFolder(home);

async function prepare(): Promise<Server> {
  const log = pino({ base: { pid: process.pid } }, process.stderr);
  const database = join(folder, 'billet.db');
  closeSync(openSync(database, 'a', 0o600));
  const store = await Store.open(openSqlite(createRequire(installed)('libsql'), database));
  const build = JSON.parse(readFileSync(join(__dirname, 'build.json'), 'utf8'));
  const vault = openVault(join(folder, 'secrets.key'));
  const controller = await Controller.start({
    store,
    clock,
    log,
    random: (bytes) => randomBytes(bytes).toString('hex'),
    vault,
    openProvider: providers({ home, selfContained }, vault),
    agent: { build, code: readFileSync(join(__dirname, 'agent.cjs')) },
    runtimes: runtimes(join(folder, 'runtimes')),
  });

  const server = await startApi(controller, new Feed(controller), {
    folder,
    recipes: join(installed, '../../recipes'),
  });
  log.info({ build }, 'started');
  const stop = (): void => {
    log.info({}, 'stopping');
    // Closing the server would unlink a path that may by now be another file's.
    rmSync(join(folder, 'socket'), { force: true });
    controller.stop();
    setTimeout(() => store.close().finally(() => process.exit(0)), FAREWELL);
  };
  process.once('SIGTERM', stop).once('SIGINT', stop);
  process.on('unhandledRejection', (error) => log.error({ err: error }, 'internal error'));
  return server;
}

void serveAsDaemon(folder, prepare);
