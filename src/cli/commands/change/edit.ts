// The commands that add units to a deployment, or remove units, applications and machines.
import type { Command, Option } from 'commander';
import type { Change, Edit } from '../../../model/plan/plan.ts';
import { deploymentPath } from '../../client/client.ts';
import { postWithConsent } from '../../confirm.ts';
import {
  command,
  type DeploymentFlags,
  deploymentFlags,
  type OperationFlags,
  operationFlags,
  type RemovalFlags,
  removalFlags,
  repeatable,
  wholeNumber,
} from '../../flags.ts';
import { print } from '../../output.ts';
import { watch } from '../../watch.ts';

type Flags = DeploymentFlags & OperationFlags & RemovalFlags;

export function editCommands(): Command[] {
  const removing = (): Option[] => [...deploymentFlags(), ...removalFlags(), ...operationFlags()];
  return [
    command(
      'add-unit',
      'add units to an application',
      'add-unit web -n 2 --to 0,lxd:db/3',
      deploymentFlags(),
      operationFlags(),
    )
      .argument('<application>')
      .option('-n, --num-units <count>', 'how many; by default, one for each place', wholeNumber)
      .addOption(repeatable('--to <places>', 'live machines and units to put them on or beside'))
      .action((application: string, flags: Flags & { numUnits?: number; to?: string[] }) => {
        const to = flags.to ?? [];
        const count = flags.numUnits ?? Math.max(1, to.flatMap((places) => places.split(',')).length);
        return edit({ kind: 'add-unit', application, count, to }, flags);
      }),
    command('scale', 'add or remove units until there are that many', 'scale web 5', removing())
      .argument('<application>')
      .argument('<count>', 'how many units', wholeNumber)
      .action((application: string, count: number, flags: Flags) => edit({ kind: 'scale', application, count }, flags)),
    command('remove-unit', 'remove units', 'remove-unit web/0 web/3', removing())
      .argument('<units...>')
      .action((units: string[], flags: Flags) => edit({ kind: 'remove-unit', units }, flags)),
    command(
      'remove-application',
      'remove an application, with its units and relations',
      'remove-application web',
      removing(),
    )
      .argument('<application>')
      .action((application: string, flags: Flags) => edit({ kind: 'remove-application', application }, flags)),
    command('remove-machine', 'release a machine or a container', 'remove-machine 3 --force', removing())
      .argument('<machine>')
      .option('--force', 'also remove the units and containers on it')
      .action((machine: string, flags: Flags & { force?: boolean }) =>
        edit({ kind: 'remove-machine', machine, force: flags.force ?? false }, flags),
      ),
  ];
}

async function edit(edit: Edit, flags: Flags): Promise<void> {
  const started = await postWithConsent(`${await deploymentPath(flags.deployment)}/edit`, { edit }, flags);
  await watch(started, flags, { onDone: () => print(started.changes.flatMap(describe).join('\n') || 'No changes.') });
}

function describe(change: Change): string[] {
  if (change.kind === 'add-unit') return [`Added ${change.unit} on machine ${change.machine}.`];
  if (change.kind === 'remove-unit') return [`Removed ${change.unit}.`];
  if (change.kind === 'remove-application') return [`Removed ${change.application}.`];
  return change.kind === 'remove-machine' ? [`Released machine ${change.machine}.`] : [];
}
