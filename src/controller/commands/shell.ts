// `billet ssh`: the controller says how to get there, and the command goes there itself, with its user's terminal.
import { BilletError } from '../../model/errors.ts';
import type { Deployment } from '../deployment.ts';
import { identityOf, targetUnits } from '../views/records.ts';

export interface ShellRequest {
  target: string;
  /** None for a login shell. */
  command: string[];
  terminal: boolean;
}

const ENTER = `cd "\${1:-$HOME}" || exit; shift; [ $# -gt 0 ] || set -- "\${SHELL:-sh}" -l; exec "$@"`;

export async function shellFor(
  deployment: Pick<Deployment, 'ledger' | 'provider'>,
  { target, command, terminal }: ShellRequest,
): Promise<string[]> {
  const { ledger } = deployment;
  const [unit, ...others] = ledger.get('machines', target) ? [] : targetUnits(ledger, [target]);
  if (unit && others.length > 0)
    throw new BilletError('invalid', `"${target}" has several units; pick one, such as ${unit.id}`);
  const machine = ledger.get('machines', unit?.machine ?? target);
  if (!machine) throw new BilletError('not-found', `"${target}" has no units`);
  if (!machine.instance) throw new BilletError('conflict', `cannot reach machine ${machine.id}: it has not been made`);
  const folder = (unit && identityOf(unit, machine)?.dir) ?? '';
  const { machines } = await deployment.provider();
  return machines.shell(machine.instance, ['sh', '-c', ENTER, 'billet', folder, ...command], terminal);
}
