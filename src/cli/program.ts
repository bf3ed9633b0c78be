import { Command } from 'commander';
import { applyCommand } from './commands/apply-command.ts';
import { withBackupCommands } from './commands/backup-commands.ts';
import { completionCommand } from './commands/completion.ts';
import { consoleCommand } from './commands/console.ts';
import { controllerCommand } from './commands/controller.ts';
import { destroyCommand } from './commands/destroy.ts';
import { editCommands } from './commands/edit.ts';
import { authoringCommands, deployCommands } from './commands/file-commands.ts';
import { jobCommands } from './commands/job.ts';
import { listCommand } from './commands/list.ts';
import { logsCommand } from './commands/logs.ts';
import { machineCommands } from './commands/machines.ts';
import { cancelCommand, operationsCommand } from './commands/operations.ts';
import { pauseCommands } from './commands/pause.ts';
import { historyCommand, rollbackCommand } from './commands/revisions.ts';
import { secretCommand } from './commands/secret.ts';
import { serviceCommands } from './commands/services.ts';
import { statusCommand } from './commands/status.ts';
import { tokenCommand } from './commands/token.ts';
import { ownBuild } from './controller-process.ts';

export function program(): Command {
  const groups = {
    'Deploy:': [...deployCommands(), rollbackCommand(), destroyCommand()],
    'Look:': [
      listCommand(),
      statusCommand(),
      consoleCommand(),
      logsCommand(),
      operationsCommand(),
      historyCommand(),
      secretCommand(),
      ...machineCommands(),
    ],
    'Change a live deployment:': [
      ...editCommands(),
      ...serviceCommands(),
      ...jobCommands(),
      ...pauseCommands(),
      cancelCommand(),
    ],
    'Write blueprints:': authoringCommands(),
    'The controller:': [withBackupCommands(controllerCommand()), tokenCommand()],
    'This host:': [applyCommand(), completionCommand()],
  };
  const root = new Command('billet')
    .description('Deploys applications onto machines from a YAML blueprint, and keeps them running.')
    .version(ownBuild().version)
    .enablePositionalOptions()
    .addHelpText('after', '\nExample:\n  billet init shop && billet deploy shop');
  for (const [heading, commands] of Object.entries(groups)) {
    root.commandsGroup(heading);
    for (const command of commands) root.addCommand(command);
  }
  return root.helpCommand(false);
}
