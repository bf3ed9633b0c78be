import type { Command } from 'commander';

export function machineCommands(): Command[] {
  return [];
}
