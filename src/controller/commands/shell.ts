// `billet ssh`: the controller says how to get there, and the command goes there itself, with its user's terminal.
import { BilletError } from '../../model/errors.ts';
import type { Provider } from '../../providers/provider.ts';
import type { View } from '../../store/state/transaction.ts';
import { identityOf } from '../views/unit/spec.ts';
import { targetUnits } from '../views/unit/targets.ts';

export interface ShellRequest {
  target: string;
  /** None for a login shell. */
  command: string[];
  terminal: boolean;
}

const ENTER = `cd "\${1:-$HOME}" || exit; shift; [ $# -gt 0 ] || set -- "\${SHELL:-sh}" -l; exec "$@"`;

export function shellCommand(
  view: View,
  { machines }: Provider,
  { target, command, terminal }: ShellRequest,
): string[] {
  const [unit, ...others] = view.get('machines', target) ? [] : targetUnits(view, [target]);
  if (unit && others.length > 0)
    throw new BilletError('invalid', `"${target}" has several units; pick one, such as ${unit.id}`);
  const machine = view.get('machines', unit?.machine ?? target);
  if (!machine) throw new BilletError('not-found', `"${target}" has no units`);
  if (!machine.instance) throw new BilletError('conflict', `cannot reach machine ${machine.id}: it has not been made`);
  const directory = unit ? identityOf(unit, machine.instance).dir : '';
  return machines.shell(machine.instance, ['sh', '-c', ENTER, 'billet', directory, ...command], terminal);
}
