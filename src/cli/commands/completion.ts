// Shell completion. The script only hands the line back to billet, so it never goes out of date.
import { Argument, type Command } from 'commander';
import type { DeploymentSummary, Status } from '../../model/api/status.ts';
import { deploymentPath, get, runningController } from '../client/client.ts';
import { command } from '../flags.ts';
import { print } from '../output.ts';

/** The script for each shell. Each completes file names where billet offers nothing. */
const SCRIPTS: Record<string, string> = {
  bash: `_billet() { mapfile -t COMPREPLY < <(billet completion bash -- "\${COMP_WORDS[@]:1:COMP_CWORD}" 2>/dev/null); }
complete -o default -F _billet billet`,
  zsh: `_billet() { local -a found=(\${(f)"$(billet completion zsh -- "\${(@)words[2,CURRENT]}" 2>/dev/null)"}); compadd -a found || _files; }
(( $+functions[compdef] )) || { autoload -Uz compinit && compinit; }
compdef _billet billet`,
  fish: `function __billet
  set -l word (commandline -ct)
  set -l found (billet completion fish -- (commandline -opc)[2..] "$word" 2>/dev/null)
  and set -q found[1]; and printf '%s\\n' $found; or __fish_complete_path "$word"
end
complete -c billet -f -a '(__billet)'`,
};

export function completionCommand(): Command {
  return command(
    'completion',
    'print completion for a shell',
    'completion bash > ~/.local/share/bash-completion/completions/billet',
  )
    .addArgument(new Argument('<shell>').choices(Object.keys(SCRIPTS)))
    .argument('[words...]', "the script's own use: prints what the last word may become")
    .action(async (shell: string, words: string[], _flags: object, self: Command) => {
      if (words.length === 0) return print(SCRIPTS[shell] ?? '');
      const prefix = words.pop() ?? '';
      const choices = await choicesAfter(self.parent ?? self, words, prefix);
      for (const choice of choices) if (choice.startsWith(prefix)) print(choice);
    });
}

async function choicesAfter(at: Command, words: string[], prefix: string): Promise<readonly string[]> {
  const below = at.commands.find((one) => one.name() === words[0]);
  if (below) return choicesAfter(below, words.slice(1), prefix);
  const optionWithValue = (word = ''): Command['options'][number] | undefined =>
    at.options.find(({ long, short, required }) => required && [long, short].includes(word));
  const deployment = words.find((_, index) => optionWithValue(words[index - 1])?.name() === 'deployment');

  const option = optionWithValue(words.at(-1));
  if (option) return option.argChoices ?? namesFromController(option.name(), deployment);
  if (words.includes('--')) return [];
  if (prefix.startsWith('-')) return [...at.options.flatMap(({ long }) => long ?? []), '--help'];
  if (at.commands.length > 0) return at.commands.map((one) => one.name());
  const given = words.filter((word, index) => !word.startsWith('-') && !optionWithValue(words[index - 1]));
  const argument = at.registeredArguments[given.length] ?? at.registeredArguments.find(({ variadic }) => variadic);
  // Below the first level, a "name" is a token's or a secret's.
  const isDeployment = argument?.name() === 'name' && !at.parent?.parent;
  return (
    argument?.argChoices ?? namesFromController(isDeployment ? 'deployment' : (argument?.name() ?? ''), deployment)
  );
}

/** The names that an argument can take, by what the argument is called. Pressing Tab never starts a controller. */
async function namesFromController(kind: string, deployment: string | undefined): Promise<string[]> {
  if (!/^(deployment|application|machine|units?|targets?)$/.test(kind) || !(await runningController())) return [];
  if (kind === 'deployment') return (await get<DeploymentSummary[]>('/deployments')).map(({ name }) => name);
  const { applications, machines } = await get<Status>(`${await deploymentPath(deployment)}?metrics=false`);
  if (kind === 'machine')
    return Object.entries(machines).flatMap(([id, host]) => [id, ...Object.keys(host.containers ?? {})]);
  return [
    ...(kind.startsWith('unit') ? [] : Object.keys(applications)),
    ...(kind === 'application' ? [] : Object.values(applications).flatMap(({ units }) => Object.keys(units))),
  ];
}
