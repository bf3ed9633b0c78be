import { type Command, Option } from 'commander';
import { type Caller, ROLES, type Role, type TokenSummary } from '../../../model/api/access.ts';
import { get, post, remove } from '../../client/client.ts';
import { command, type JsonFlags, jsonFlags } from '../../flags.ts';
import { coloursFor, localTime, print, printJson, table, tell } from '../../output.ts';

const EXAMPLE = 'token create ci --role operator';

export function tokenCommand(): Command {
  const role = new Option('--role <role>', 'a viewer changes nothing and sees no secret')
    .choices(ROLES)
    .default('viewer');
  return command('token', 'let others use the API', EXAMPLE)
    .addCommand(
      command('create', 'make a token, and print it this once', EXAMPLE, [role], jsonFlags())
        .argument('<name>', 'what operations will show as who asked')
        .action(create),
    )
    .addCommand(command('list', 'list the tokens', 'token list', jsonFlags()).action(list))
    .addCommand(
      command('revoke', 'end a token, with its streams and console sessions', 'token revoke ci')
        .argument('<name>')
        .action(revoke),
    );
}

async function create(name: string, { role, json }: JsonFlags & { role: Role }): Promise<void> {
  const made = await post<Caller & { token: string }>('/tokens', { name, role });
  if (json) return printJson(made);
  tell(`The ${role} token "${name}", which is not shown again:`);
  print(made.token);
}

async function list({ json }: JsonFlags): Promise<void> {
  const tokens = await get<TokenSummary[]>('/tokens');
  if (json) return printJson(tokens);
  if (tokens.length === 0) return tell(`There is no token. "billet ${EXAMPLE}" makes one.`);
  const rows = tokens.map(({ name, role, createdAt }) => [name, role, localTime(createdAt)]);
  print(table(coloursFor(process.stdout), ['Token', 'Role', 'Created'], rows));
}

async function revoke(name: string): Promise<void> {
  await remove(`/tokens/${encodeURIComponent(name)}`);
  tell(`The token "${name}" is revoked.`);
}
