import type { Command } from 'commander';
import type { Operation, OperationTree, Task } from '../../../model/api/operation.ts';
import { get, post } from '../../client/client.ts';
import { command, type DeploymentFlags, deploymentFlags, type JsonFlags, jsonFlags } from '../../flags.ts';
import {
  type Colours,
  coloursFor,
  elapsed,
  localTime,
  oneLine,
  paintState,
  print,
  printJson,
  table,
  tell,
} from '../../output.ts';

export function operationsCommand(): Command {
  return command(
    'operations',
    'list what was asked for, or show the tasks of one operation',
    'operations 3fa9c2d1',
    deploymentFlags(),
    jsonFlags(),
  )
    .argument('[id]')
    .action(async (id: string | undefined, { deployment, json }: DeploymentFlags & JsonFlags) => {
      const colours = coloursFor(process.stdout);
      if (id) {
        const operation = await get<OperationTree>(`/operations/${encodeURIComponent(id)}`);
        return json ? printJson(operation) : print(renderTree(operation, colours));
      }
      const operations = await get<Operation[]>(`/operations?${new URLSearchParams(deployment ? { deployment } : {})}`);
      if (json) return printJson(operations);
      return operations.length === 0 ? tell('There are no operations.') : print(renderList(operations, colours));
    });
}

export function cancelCommand(): Command {
  return command(
    'cancel',
    'end an operation, and release the machines that it has not used',
    'cancel 3fa9c2d1',
    jsonFlags(),
  )
    .argument('<id>')
    .action(async (id: string, { json }: JsonFlags) => {
      const { released } = await post<{ released: string[] }>(`/operations/${encodeURIComponent(id)}/cancel`, {});
      if (json) printJson({ operation: id, released });
      else print([`Cancelled ${id}.`, ...released.map((machine) => `Releasing machine ${machine}.`)].join('\n'));
    });
}

function paintOutcome(colours: Colours, state: Task['state']): string {
  return state === 'running' ? colours.yellow(state) : paintState(colours, state);
}

function renderList(operations: Operation[], colours: Colours): string {
  const rows = operations.toReversed().map((operation) => {
    const { id, deployment, summary, by = '', state, startedAt, message } = operation;
    return [
      id,
      deployment,
      oneLine(summary),
      by,
      paintOutcome(colours, state),
      localTime(startedAt),
      elapsed(operation),
      oneLine(message),
    ];
  });
  return table(colours, ['Id', 'Deployment', 'Operation', 'By', 'State', 'Started', 'Took', 'Message'], rows);
}

function renderTree(operation: OperationTree, colours: Colours): string {
  const line = (task: Task): string =>
    [oneLine(task.name), paintOutcome(colours, task.state), colours.dim(elapsed(task)), oneLine(task.message)]
      .join('  ')
      .trimEnd();
  const branches = (tasks: Task[], indent: string): string[] =>
    tasks.flatMap((task, index) => {
      const [fork, below] = index === tasks.length - 1 ? ['└─ ', '   '] : ['├─ ', '│  '];
      const { children = [], output = [] } = task;
      // A unit's output is that of its failed step, and is shown there.
      const own = children.some((child) => child.output) ? [] : output;
      return [
        indent + fork + line(task),
        ...own.map((text) => `${indent}${below}  | ${oneLine(text)}`),
        ...branches(children, indent + below),
      ];
    });
  const { deployment, summary, tasks, warnings } = operation;
  const head = line({ ...operation, name: `${deployment}: ${summary}` });
  return [head, ...branches(tasks, ''), ...warnings.map((warning) => `warning: ${warning}`)].join('\n');
}
