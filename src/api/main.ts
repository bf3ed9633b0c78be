// The controller's entry point. The first command that needs a controller starts it.
import { randomBytes } from 'node:crypto';
import { readFileSync, rmSync } from 'node:fs';
import type { Server } from 'node:http';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { parseArgs } from 'node:util';
import { pino } from 'pino';
import type { Clock } from '../controller/controller.ts';
import { Controller } from '../controller/controller.ts';
import { DRIVERS } from '../drivers/control-drivers.ts';
import { LOCATION_TYPES } from '../providers/location-types.ts';
import { providers } from '../providers/providers.ts';
import { distPath } from '../system/dist.ts';
import { controllerDirectory } from '../system/home/home.ts';
import { serveAsDaemon } from '../system/processes/daemon.ts';
import { startApi } from './api.ts';
import { keyringOf } from './startup/keyring.ts';
import { openStore } from './startup/open-store.ts';
import { runtimes } from './startup/runtimes.ts';

/** The wait before the store is closed, in which streams tell their clients that the controller is stopping. */
const SHUTDOWN_GRACE_MS = 50;
/** How long closing the store may take, since a database may not answer. */
const CLOSE_TIMEOUT_MS = 2000;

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
const directory = controllerDirectory(home);

async function prepare(): Promise<Server> {
  const log = pino({ base: { pid: process.pid } }, process.stderr);
  const { store, vault, member, bus } = await openStore(directory, installed, LOCATION_TYPES.pinsLease);
  const build = JSON.parse(readFileSync(distPath('build.json'), 'utf8'));
  const controller = await Controller.start({
    store,
    member,
    clock,
    log,
    random: (bytes) => randomBytes(bytes).toString('hex'),
    vault,
    drivers: DRIVERS,
    locationTypes: LOCATION_TYPES,
    openProvider: providers(LOCATION_TYPES, {
      home,
      selfContained,
      sealer: vault,
      keyring: member && keyringOf({ store, vault, clock }, member.name),
    }),
    agent: { build, code: readFileSync(distPath('agent.cjs')) },
    runtimes: runtimes(join(directory, 'runtimes')),
  });

  const server = await startApi(controller, bus, {
    directory,
    recipes: join(installed, '../../recipes'),
  });
  log.info({ build }, 'started');
  let stopping = false;
  const stop = (): void => {
    // Two commands may both send a signal, and the second must not interrupt the closing of the store.
    if (stopping) return;
    stopping = true;
    log.info({}, 'stopping');
    // The socket is removed now. Closing the server later would unlink a path that may be a new controller's by then.
    rmSync(join(directory, 'socket'), { force: true });
    controller.stop();
    const close = async (): Promise<void> => {
      await controller.leases?.leave();
      await Promise.all([bus?.close(), store.close()]);
    };
    void sleep(SHUTDOWN_GRACE_MS)
      .then(() => Promise.race([close(), sleep(CLOSE_TIMEOUT_MS)]))
      .finally(() => process.exit(0));
  };
  process.on('SIGTERM', stop).on('SIGINT', stop);
  process.on('unhandledRejection', (error) => log.error({ err: error }, 'internal error'));
  return server;
}

void serveAsDaemon(directory, prepare);
