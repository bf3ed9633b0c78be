// Declares `controller backup` and `controller restore`. Their code needs the database drivers, and is loaded on use.
import type { Command } from 'commander';
import { command, jsonFlags } from '../../flags.ts';

export function withBackupCommands(controller: Command): Command {
  const backup = command(
    'backup',
    'write everything that it knows to a file; safe while it runs',
    'controller backup billet.backup',
    jsonFlags(),
  )
    .argument('<file>')
    .action(async (file, flags) => (await import('./backup.ts')).backup(file, flags));
  const restore = command(
    'restore',
    'fill this home from a backup, and take over its deployments',
    'controller restore billet.backup --key secrets.key',
    jsonFlags(),
  )
    .argument('<file>')
    .option('--key <file>', 'the secrets key; by default, where the backup says that it was')
    .option('-y, --yes', "replace this home's own deployments without asking")
    .action(async (file, flags) => (await import('./backup.ts')).restore(file, flags));
  return controller.addCommand(backup).addCommand(restore);
}
