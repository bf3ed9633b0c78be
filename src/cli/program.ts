import { Command } from 'commander';
import { ownBuild } from './client/controller-process.ts';
import { applyCommand } from './commands/apply/apply-command.ts';
import { authoringCommands, deployCommands } from './commands/blueprint/blueprint-commands.ts';
import { destroyCommand } from './commands/change/destroy.ts';
import { editCommands } from './commands/change/edit.ts';
import { jobCommands } from './commands/change/job.ts';
import { pauseCommands } from './commands/change/pause.ts';
import { historyCommand, rollbackCommand } from './commands/change/revisions.ts';
import { serviceCommands } from './commands/change/services.ts';
import { completionCommand } from './commands/completion.ts';
import { withBackupCommands } from './commands/controller/backup-commands.ts';
import { consoleCommand } from './commands/controller/console.ts';
import { controllerCommand } from './commands/controller/controller.ts';
import { tokenCommand } from './commands/controller/token.ts';
import { listCommand } from './commands/inspect/list.ts';
import { logsCommand } from './commands/inspect/logs.ts';
import { machineCommands } from './commands/inspect/machines.ts';
import { cancelCommand, operationsCommand } from './commands/inspect/operations.ts';
import { secretCommand } from './commands/inspect/secret.ts';
import { statusCommand } from './commands/inspect/status.ts';

/** `wanted` is the first argument. If it names a command, the groups after that command's are not built. */
export function program(wanted: string | undefined): Command {
  const groups: Record<string, () => Command[]> = {
    'Deploy:': () => [...deployCommands(), rollbackCommand(), destroyCommand()],
    'Look:': () => [
      listCommand(),
      statusCommand(),
      consoleCommand(),
      logsCommand(),
      operationsCommand(),
      historyCommand(),
      secretCommand(),
      ...machineCommands(),
    ],
    'Change a live deployment:': () => [
      ...editCommands(),
      ...serviceCommands(),
      ...jobCommands(),
      ...pauseCommands(),
      cancelCommand(),
    ],
    'Write blueprints:': () => authoringCommands(),
    'The controller:': () => [withBackupCommands(controllerCommand()), tokenCommand()],
    'This host:': () => [applyCommand(), completionCommand()],
  };
  const root = new Command('billet')
    .description('Deploys applications onto machines from a YAML blueprint, and keeps them running.')
    .version(ownBuild().version)
    .enablePositionalOptions()
    .addHelpText('after', '\nExample:\n  billet init shop && billet deploy shop');
  for (const [heading, commands] of Object.entries(groups)) {
    root.commandsGroup(heading);
    for (const command of commands()) root.addCommand(command);
    if (root.commands.some((command) => command.name() === wanted)) break;
  }
  return root.helpCommand(false);
}
