import type { Command } from 'commander';
import { BilletError } from '../../../model/errors.ts';
import { deploymentPath } from '../../client/client.ts';
import { isControllerEnabled } from '../../client/controller-process.ts';
import { remoteController } from '../../client/remote.ts';
import { postWithConsent } from '../../confirm.ts';
import {
  command,
  type DeploymentFlags,
  deploymentFlags,
  type OperationFlags,
  operationFlags,
  type RemovalFlags,
  removalFlags,
} from '../../flags.ts';
import { print } from '../../output.ts';
import { watch } from '../../watch.ts';

const UNATTENDED =
  'nothing restarts the controller, so if it or this host stops, machines stay until the next billet command; see that "billet list" no longer shows the deployment, or run "billet controller enable"';

export function destroyCommand(): Command {
  return command(
    'destroy',
    'stop everything, and release every machine',
    'destroy shop --yes',
    deploymentFlags(),
    removalFlags(),
    operationFlags(),
  )
    .argument('[name]', 'the deployment')
    .option('--force', 'abandon machines that cannot be reached; "billet audit" then lists them')
    .action(
      async (
        given: string | undefined,
        flags: DeploymentFlags & RemovalFlags & OperationFlags & { force?: boolean },
      ) => {
        // The name is required even if there is one deployment, so that a script's empty variable destroys nothing.
        const name = given ?? flags.deployment;
        if (!name)
          throw new BilletError('invalid', 'say which deployment to destroy; "billet list" shows those there are');
        const started = await postWithConsent(`${await deploymentPath(name)}/destroy`, { force: flags.force }, flags);
        if (flags.detach && !remoteController() && !isControllerEnabled()) started.warnings.push(UNATTENDED);
        await watch(started, flags, { onDone: () => print(`Destroyed ${name}.`) });
      },
    );
}
