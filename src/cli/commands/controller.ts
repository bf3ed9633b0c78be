import type { Command } from 'commander';
import { type ControllerInfo, ensureController, runningController } from '../client.ts';
import { disableController, enableController, stopController } from '../controller-process.ts';
import { command, type JsonFlags, jsonFlags } from '../flags.ts';
import { print, printJson, tell } from '../output.ts';

export function controllerCommand(): Command {
  const verb = (name: string, description: string, act: () => Promise<ControllerInfo | undefined>): Command =>
    command(name, description, `controller ${name}`, jsonFlags()).action(async (flags: JsonFlags) =>
      show(await act(), flags),
    );
  return command('controller', 'start, stop or ask after the controller', 'controller status')
    .addCommand(verb('start', 'start it; any command that needs it does so too', ensureController))
    .addCommand(verb('stop', 'stop it; services keep running', () => stopController().then(() => undefined)))
    .addCommand(verb('status', 'say whether it is running', runningController))
    .addCommand(verb('enable', 'have systemd start it, now and at every boot', enable))
    .addCommand(verb('disable', 'stop it, and undo enable', () => disableController().then(runningController)));
}

async function enable(): Promise<ControllerInfo> {
  tell(`The controller starts at boot, as ${await enableController()}.`);
  return ensureController();
}

function show(info: ControllerInfo | undefined, { json }: JsonFlags): void {
  if (json) printJson({ running: info !== undefined, pid: info?.pid ?? null, version: info?.build.version });
  else print(info ? `The controller is running, as process ${info.pid}.` : 'The controller is not running.');
}
