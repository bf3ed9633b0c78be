// The flags and argument parsers that several commands share.
import { Command, InvalidArgumentError, Option } from 'commander';
import { readDuration } from '../model/util/duration.ts';

export interface DeploymentFlags {
  deployment?: string;
}

export interface JsonFlags {
  json?: boolean;
}

export interface OperationFlags extends JsonFlags {
  detach?: boolean;
  /** In milliseconds. */
  timeout?: number;
}

export interface RemovalFlags {
  yes?: boolean;
  deleteData?: boolean;
}

export function command(name: string, description: string, example: string, ...options: Option[][]): Command {
  const made = new Command(name).description(description).addHelpText('after', `\nExample:\n  billet ${example}`);
  for (const option of options.flat()) made.addOption(option);
  return made;
}

export const deploymentFlags = (): Option[] => [
  new Option('-d, --deployment <name>', 'which deployment, when there are several'),
];

export const jsonFlags = (): Option[] => [new Option('--json', 'print the result as JSON')];

export const operationFlags = (): Option[] => [
  new Option('--detach', 'return once the operation is recorded'),
  new Option('--timeout <duration>', 'stop waiting after this long, such as 90s or 10m').argParser(duration),
  ...jsonFlags(),
];

export const removalFlags = (): Option[] => [
  new Option('-y, --yes', 'remove without asking'),
  new Option('--delete-data', 'remove or displace protected units too, giving up their data'),
];

export function repeatable(flags: string, description: string): Option {
  return new Option(flags, `${description} (repeatable)`).argParser((value, earlier: string[] = []) => [
    ...earlier,
    value,
  ]);
}

export function wholeNumber(text: string): number {
  if (!/^\d{1,9}$/.test(text)) throw new InvalidArgumentError('It must be a whole number.');
  return Number(text);
}

function duration(text: string): number {
  const ms = readDuration(text);
  if (!ms) throw new InvalidArgumentError('Write it like 90s, 10m or 1h30m.');
  return ms;
}
