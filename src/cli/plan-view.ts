// The text that `billet plan` prints.
import picocolors from 'picocolors';
import { compareIds, hostOf, isContainer } from '../model/names.ts';
import type { Change, Model, Plan } from '../model/plan.ts';
import { own } from '../model/value.ts';
import { append, groupBy } from '../planner/collections.ts';
import { counted, listOf } from '../planner/words.ts';

/** Added, removed, updated, extra but kept, or left as it is. */
type Mark = '+' | '-' | '~' | '?' | ' ';

interface Line {
  mark: Mark;
  text: string;
  note?: string;
}

interface Node extends Line {
  children: Node[];
}

/** Up to this many lines, the tree is shown whole. Past it, only what changes is. */
const WHOLE_TREE = 80;
/** Where a section is cut off. */
const MOST_LINES = 400;
const WIDEST_COLUMN = 44;

function isQuiet({ mark, children }: Node): boolean {
  return mark === ' ' && children.every(isQuiet);
}

function machineTree(model: Model, plan: Plan): Node[] {
  const marks = new Map<string, Mark>(plan.extra?.map((name) => [name, '?']));
  const machines = [...model.machines];
  const units: { name: string; machine: string; why?: string }[] = [...model.units];
  for (const change of plan.changes) {
    if (change.kind === 'add-machine') {
      machines.push({
        id: change.machine,
        constraints: change.constraints ?? '',
        zone: change.zone,
        host: change.host,
      });
      marks.set(change.machine, '+');
    } else if (change.kind === 'add-unit') {
      // What follows a colon is the reason for the machine map, which has a section of its own.
      units.push({ name: change.unit, machine: change.machine, why: change.why.split(': ')[0] });
      marks.set(change.unit, '+');
    } else if (change.kind === 'remove-machine') marks.set(change.machine, '-');
    else if (change.kind === 'remove-unit') marks.set(change.unit, '-');
  }

  const inside = new Map<string, Node[]>();
  for (const [machine, held] of groupBy(units, (unit) => unit.machine)) {
    for (const { name, why } of held.sort((a, b) => compareIds(a.name, b.name))) {
      const mark = marks.get(name) ?? ' ';
      append(inside, machine, { mark, text: name, note: mark === '?' ? 'surplus' : why, children: [] });
    }
  }
  const hosts: Node[] = [];
  const families = groupBy(machines, ({ id }) => hostOf(id));
  for (const host of [...families.keys()].sort(compareIds)) {
    for (const { id, constraints, zone, host: address } of families.get(host)?.sort((a, b) => compareIds(a.id, b.id)) ??
      []) {
      const label = own(plan.labels, id);
      const mark = marks.get(id) ?? ' ';
      const role = mark === '?' ? 'not in the blueprint' : label && `blueprint machine ${label}`;
      const note = [role, address, zone && `zone ${zone}`, constraints].filter(Boolean).join(', ');
      const children = inside.get(id) ?? [];
      inside.set(id, children);
      const node = { mark, text: id, note, children };
      if (isContainer(id)) append(inside, host, node);
      else hosts.push(node);
    }
  }
  return hosts;
}

function treeLines(hosts: Node[], whole: boolean): Line[] {
  const lines: Line[] = [];
  const shown = (nodes: Node[], what: string): Node[] => {
    const loud = whole ? nodes : nodes.filter((node) => !isQuiet(node));
    const hidden = nodes.length - loud.length;
    return hidden < 2 ? nodes : [...loud, { mark: ' ', text: `(${hidden} ${what})`, children: [] }];
  };
  const draw = ({ mark, text, note, children }: Node, branch: string, indent: string): void => {
    lines.push({ mark, text: branch + text, note });
    const inner = shown(children, 'unchanged');
    for (const [index, child] of inner.entries()) {
      const last = index === inner.length - 1;
      draw(child, indent + (last ? '└─ ' : '├─ '), indent + (last ? '   ' : '│  '));
    }
  };
  for (const host of shown(hosts, 'hosts unchanged')) draw(host, '', '');
  return lines;
}

/** What the planner had to work out, or was told: not what was on record already. */
function mapLines(model: Model, plan: Plan): Line[] {
  const recorded = new Map(model.machines.map(({ id, label }) => [id, label]));
  return Object.entries(plan.labels)
    .filter(([id, label]) => recorded.has(id) && recorded.get(id) !== label)
    .sort(([, a], [, b]) => compareIds(a, b))
    .map(([id, label]) => ({ mark: ' ', text: `${label} = ${id}`, note: own(plan.reasons ?? {}, label) }));
}

function markOf({ kind }: Change): Mark {
  if (kind === 'update-application') return '~';
  return kind.startsWith('add-') ? '+' : '-';
}

function nounOf(change: Change): string {
  const noun = change.kind.slice(change.kind.indexOf('-') + 1);
  return noun === 'machine' && 'machine' in change && isContainer(change.machine) ? 'container' : noun;
}

function summary(changes: Change[]): string {
  const nouns = ['machine', 'container', 'application', 'unit', 'relation'];
  const byMark = groupBy(changes, markOf);
  const parts = Object.entries({ '+': 'add', '~': 'update', '-': 'remove' }).flatMap(([mark, verb]) => {
    const groups = groupBy(byMark.get(mark as Mark) ?? [], nounOf);
    const counts = nouns.flatMap((noun) => (groups.has(noun) ? counted(groups.get(noun)?.length ?? 0, noun) : []));
    return counts.length > 0 ? `${verb} ${listOf(counts)}` : [];
  });
  return parts.join('; ');
}

export function renderPlan(deployment: string, model: Model, plan: Plan, options: { colour: boolean }): string {
  const colours = picocolors.createColors(options.colour);
  const paints = { '+': colours.green, '-': colours.red, '~': colours.yellow, '?': colours.yellow, ' ': String };
  const section = (title: string, lines: Line[], most = MOST_LINES): string[] => {
    if (lines.length === 0) return [];
    const shown = lines.slice(0, most);
    const width = Math.min(WIDEST_COLUMN, Math.max(...shown.map(({ text }) => text.length)));
    const body = shown.map(({ mark, text, note }) =>
      note ? `${paints[mark](`${mark} ${text.padEnd(width)}`)}  ${colours.dim(note)}` : paints[mark](`${mark} ${text}`),
    );
    if (lines.length > most)
      body.push(colours.dim(`  … and ${counted(lines.length - most, 'more line')}; --json lists every change`));
    return [[colours.bold(title), ...body].join('\n')];
  };
  const map = section('Machine map (blueprint = live)', mapLines(model, plan), WHOLE_TREE);
  const { changes } = plan;
  if (changes.length === 0)
    return `${[...map, `No changes: ${deployment} has all that the blueprint asks for.`].join('\n\n')}\n`;

  const hosts = machineTree(model, plan);
  const whole = treeLines(hosts, true);
  const sections = [
    ...map,
    ...section('Machines', hosts.every(isQuiet) ? [] : whole.length <= WHOLE_TREE ? whole : treeLines(hosts, false)),
    ...section(
      'Applications',
      changes.flatMap((change) => ('application' in change ? { mark: markOf(change), text: change.application } : [])),
    ),
    ...section(
      'Relations',
      changes.flatMap((change) =>
        'endpoints' in change ? { mark: markOf(change), text: change.endpoints.join(' to ') } : [],
      ),
    ),
    `${colours.bold(`Plan for ${deployment}:`)} ${summary(changes)}.`,
  ];
  return `${sections.join('\n\n')}\n`;
}
