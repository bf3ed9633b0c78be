import type { Command, Option } from 'commander';
import type { ControllerInfo } from '../../../model/api/requests.ts';
import { BilletError } from '../../../model/errors.ts';
import { ensureController, runningController } from '../../client/client.ts';
import {
  disableController,
  enableController,
  ownControllerDirectory,
  stopController,
} from '../../client/controller-process.ts';
import { remoteController } from '../../client/remote.ts';
import { command, type JsonFlags, jsonFlags } from '../../flags.ts';
import { print, printJson, tell } from '../../output.ts';
import { applyListenFlags, type ListenFlags, listenFlags } from './listen.ts';

export function controllerCommand(): Command {
  const verb = (
    name: string,
    description: string,
    act: (flags: ListenFlags) => Promise<ControllerInfo | undefined>,
    options: Option[] = [],
  ): Command =>
    command(name, description, `controller ${name}`, options, jsonFlags()).action(
      async (flags: JsonFlags & ListenFlags) => show(await act(flags), flags),
    );
  return command('controller', 'start, stop or ask after the controller', 'controller status')
    .hook('preSubcommand', refuseRemote)
    .addCommand(verb('start', 'start it; any command that needs it does so too', start, listenFlags()))
    .addCommand(command('stop', 'stop it; services keep running', 'controller stop', jsonFlags()).action(stop))
    .addCommand(verb('status', 'say whether it is running', runningController))
    .addCommand(verb('enable', 'have systemd start it, now and at every boot', enable))
    .addCommand(verb('disable', 'stop it, and undo enable', () => disableController().then(runningController)));
}

/**
 * Refuses to run with BILLET_URL set. Otherwise a user who means the remote controller would stop, or back up, this
 * host's.
 */
function refuseRemote(_: Command, verb: Command): void {
  if (verb.name() !== 'status' && remoteController())
    throw new BilletError('invalid', `"controller ${verb.name()}" works on this host only; unset BILLET_URL`);
}

async function start(flags: ListenFlags): Promise<ControllerInfo> {
  return (await applyListenFlags(flags)) ?? ensureController();
}

async function stop(flags: JsonFlags): Promise<void> {
  if ((await stopController()) && !flags.json) print('Stopped the controller.');
  else show(undefined, flags);
  // Loaded here, since it needs node:crypto, which would slow every other verb.
  const { sqliteFiles } = await import('../../../system/home/store-files.ts');
  const { path, hasLog } = sqliteFiles(ownControllerDirectory());
  if (hasLog) tell(`The latest changes are still in ${path}-wal. If you copy the database, copy that file too.`);
}

async function enable(): Promise<ControllerInfo> {
  tell(`The controller starts at boot, as ${await enableController()}.`);
  return ensureController();
}

function show(info: ControllerInfo | undefined, { json }: JsonFlags): void {
  const { pid = null, build, url, name, controllers } = info ?? {};
  if (json) printJson({ running: info !== undefined, pid, version: build?.version, url, name, controllers });
  else if (!info) print('The controller is not running.');
  else {
    print(`The controller is running, as process ${pid}${url ? `, and listens at ${url}` : ''}.`);
    if (controllers?.length === 0) print('It cannot use its database; "billet list" says why.');
    for (const one of controllers ?? [])
      print(
        `  ${one.name}${one.name === name ? ' (this one)' : ''} has ${one.deployments.join(', ') || 'no deployment'}`,
      );
  }
}
