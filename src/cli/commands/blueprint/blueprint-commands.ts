// The commands that read or write blueprints. Only their flags are here: their code is large, and loaded on use.
import { type Command, Option } from 'commander';
import { command, jsonFlags, operationFlags, removalFlags, repeatable } from '../../flags.ts';

const FILE = 'a billet blueprint, a Juju bundle, or a Brooklyn blueprint or catalog';

const readFlags = (): Option[] => [
  new Option('--name <name>', "the deployment's name, in place of the file's"),
  new Option('--location <location>', 'where machines come from: a short form or a YAML file'),
  repeatable('--input <name=value>', 'set an input; NAME=@FILE reads the value from a file'),
  new Option('--inputs <file>', 'a YAML file of inputs'),
  repeatable('--overlay <file>', 'merge this file over the blueprint'),
  repeatable('--catalog <file>', 'a Brooklyn catalog that has types which the file names'),
  new Option('--charms <directory>', 'where the charms are that the file names from a store'),
];

const planFlags = (): Option[] => [
  ...readFlags(),
  new Option('--map-machines <map>', "pin the file's machines to live ones: existing, or existing,3=7").argParser(
    (map, earlier?: string) => (earlier ? `${earlier},${map}` : map),
  ),
  new Option('--prune', 'also remove what the file no longer has'),
  new Option('--take-over', 'use hosts that belong to another controller'),
];

export function deployCommands(): Command[] {
  return [
    command('plan', 'show what deploy would change, and why', 'plan shop.yaml --prune', planFlags(), jsonFlags())
      .argument('<file>', FILE)
      .option('--against <status>', "plan against a saved status, billet's or Juju's; {} is an empty one")
      .option('--detailed-exitcodes', 'exit with 2 when there are changes')
      .action(async (file, flags) => (await import('./plan.ts')).plan(file, flags)),
    command(
      'deploy',
      'make a deployment match a file',
      'deploy shop.yaml --input greeting=Hello',
      planFlags(),
      removalFlags(),
      operationFlags(),
    )
      .argument('<file>', FILE)
      .action(async (file, flags) => (await import('./deploy.ts')).deploy(file, flags)),
  ];
}

export function authoringCommands(): Command[] {
  return [
    command('init', 'write a blueprint to start from', 'init shop')
      .argument('[directory]', 'where to write it; by default, here')
      .action(async (directory) => (await import('./init.ts')).init(directory)),
    command('validate', 'check a file, and report all its errors', 'validate shop.yaml', readFlags(), jsonFlags())
      .argument('<file>', FILE)
      .action(async (file, flags) => (await import('./validate.ts')).validate(file, flags)),
    command(
      'convert',
      'print a Juju or Brooklyn file as a billet blueprint',
      'convert bundle.yaml > blueprint.yaml',
      readFlags(),
    )
      .argument('<file>', 'a Juju bundle, or a Brooklyn blueprint or catalog')
      .action(async (file, flags) => (await import('./convert.ts')).convert(file, flags)),
    command(
      'schema',
      'print the JSON Schema of a blueprint, for an editor',
      'schema > billet.schema.json',
      jsonFlags(),
    ).action(async () => (await import('./schema.ts')).schema()),
  ];
}
