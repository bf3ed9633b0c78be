import type { ConfirmationRequired, Consent, Started } from '../model/api/requests.ts';
import { BilletError } from '../model/errors.ts';
import { nameOf } from '../model/plan/changes.ts';
import type { Change } from '../model/plan/plan.ts';
import { groupBy } from '../model/util/collections.ts';
import { post } from './client/client.ts';
import type { RemovalFlags } from './flags.ts';
import { tell } from './output.ts';

const MAX_NAMES_SHOWN = 12;

/** Makes a request, and asks first if it would remove anything. The controller removes only what was listed. */
export async function postWithConsent(path: string, body: object, { yes, deleteData }: RemovalFlags): Promise<Started> {
  let consent: Consent = { approve: yes || undefined, deleteData };
  for (;;) {
    const answer = await post<Started | ConfirmationRequired>(path, { ...body, ...consent });
    if ('operation' in answer) return answer;
    await confirm(`this would remove ${describe(answer.removals).join('; ')}`);
    consent = { approve: answer.token, deleteData };
  }
}

/** Throws unless a person at a terminal agrees. */
export async function confirm(what: string): Promise<void> {
  if (!process.stdin.isTTY) throw new BilletError('conflict', `${what}. Add --yes to go ahead`);
  tell(`${what.replace(/^t/, 'T')}.`);
  if (!(await ask('Go ahead? [y/N] '))) throw new BilletError('conflict', 'not confirmed, so nothing was changed');
}

function describe(removals: Change[]): string[] {
  const groups = groupBy(removals, ({ kind }) => kind.slice('remove-'.length));
  return [...groups].map(([noun, changes]) => {
    const names = changes.map((change) => nameOf(change, ' with '));
    const more = names.length > MAX_NAMES_SHOWN ? ` and ${names.length - MAX_NAMES_SHOWN} more` : '';
    return `${noun}${names.length > 1 ? 's' : ''} ${names.slice(0, MAX_NAMES_SHOWN).join(', ')}${more}`;
  });
}

async function ask(question: string): Promise<boolean> {
  const { createInterface } = await import('node:readline');
  const terminal = createInterface({ input: process.stdin, output: process.stderr });
  return new Promise((resolve) => {
    terminal
      .on('close', () => resolve(false))
      .question(question, (answer) => {
        resolve(/^y(es)?$/i.test(answer.trim()));
        terminal.close();
      });
  });
}
