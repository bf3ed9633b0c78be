import type { Command } from 'commander';
import { command } from '../../flags.ts';
import type { ApplyFlags } from './apply-flags.ts';

function tagList(text: string, earlier: string[] = []): string[] {
  return [...earlier, ...text.split(/[\s,]+/).filter(Boolean)];
}

export function applyCommand(): Command {
  const example = 'apply --noop --show_diff --modulepath modules site.pp';
  return command('apply', 'converge this host from a Puppet manifest or catalog', example)
    .argument('[manifest]', 'a .pp file, a directory of them, or - for standard input')
    .option('-e, --execute <code>', 'apply this code instead of a file')
    .option('--catalog <file>', 'apply a catalog that Puppet compiled')
    .option('--modulepath <directories>', 'where modules are, separated by colons')
    .option('--hiera_config <file>', 'the hiera.yaml to look data up in')
    .option('--certname <name>', 'the name that node blocks match (default: the full host name)')
    .option('--check-support', 'list all that billet cannot run in this code, and change nothing')
    .option('--noop', 'show what would change, and change nothing')
    .option('--tags <tags>', 'only resources with one of these tags, separated by commas', tagList)
    .option('--skip_tags <tags>', 'no resource with one of these tags', tagList)
    .option('--show_diff', 'show how the content of each file changes')
    .option('--detailed-exitcodes', 'exit 2 for changes, 4 for failures, 6 for both')
    .option('--forget-refreshes', 'as Puppet does, drop a refresh that could not be done in its own run')
    .option('--json', 'report on each resource as JSON')
    .option('--debug', 'also show unchanged resources, guards and the output of commands')
    .action(async (manifest: string | undefined, flags: ApplyFlags) => {
      if (flags.checkSupport) (await import('./apply-check.ts')).checkSupport(manifest, flags);
      else await (await import('./apply.ts')).apply(manifest, flags);
    });
}
