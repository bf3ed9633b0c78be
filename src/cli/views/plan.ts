// The text that `billet plan` prints.
import picocolors from 'picocolors';
import { compareIds, hostOf, isContainer } from '../../model/names.ts';
import { nounOf } from '../../model/plan/changes.ts';
import type { Change, Model, ModelMachine, Plan } from '../../model/plan/plan.ts';
import { groupBy } from '../../model/util/collections.ts';
import { own } from '../../model/value.ts';
import { counted, listOf } from '../../planner/wording.ts';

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
const LONGEST_MAP = 40;
const WIDEST_COLUMN = 44;

function isQuiet({ mark, children }: Node): boolean {
  return mark === ' ' && children.every(isQuiet);
}

function removes({ mark, children }: Node): boolean {
  return mark === '-' || children.some(removes);
}

function machineTree(model: Model, plan: Plan): Node[] {
  const marks = new Map<string, Mark>(plan.extra?.map((name) => [name, '?']));
  const machines = [...model.machines];
  const units: { name: string; machine: string; why?: string }[] = [...model.units];
  for (const change of plan.changes) {
    if (change.kind === 'add-machine') machines.push({ constraints: '', ...change, id: change.machine });
    // The machine map has a section of its own.
    if (change.kind === 'add-unit')
      units.push({ ...change, name: change.unit, why: change.why.split('; blueprint machine ')[0] });
    if ('unit' in change) marks.set(change.unit, markOf(change));
    else if ('machine' in change) marks.set(change.machine, markOf(change));
  }

  const unitsOn = groupBy(units, ({ machine }) => machine);
  const machinesIn = groupBy(machines, ({ id }) => (isContainer(id) ? hostOf(id) : ''));
  const byText = (a: Node, b: Node): number => compareIds(a.text, b.text);
  const unitNode = ({ name, why }: (typeof units)[number]): Node => {
    const mark = marks.get(name) ?? ' ';
    return { mark, text: name, note: mark === '?' ? 'surplus' : why, children: [] };
  };
  const machineNode = ({ id, constraints, zone, host }: ModelMachine): Node => {
    const label = own(plan.labels, id);
    const mark = marks.get(id) ?? ' ';
    const role = mark === '?' ? 'not in the blueprint' : label && `blueprint machine ${label}`;
    const note = [role, host, zone && `zone ${zone}`, constraints].filter(Boolean).join(', ');
    const held = (unitsOn.get(id) ?? []).map(unitNode).sort(byText);
    return { mark, text: id, note, children: held.concat(nodesIn(id)) };
  };
  const nodesIn = (id: string): Node[] => (machinesIn.get(id) ?? []).map(machineNode).sort(byText);
  return nodesIn('');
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

function machineLines(hosts: Node[]): Line[] {
  if (hosts.every(isQuiet)) return [];
  const whole = treeLines(hosts, true);
  if (whole.length <= WHOLE_TREE) return whole;
  const changing = treeLines(hosts, false);
  if (changing.length <= MOST_LINES) return changing;
  // What is cut off must not be what destroys something.
  return treeLines([...hosts.filter(removes), ...hosts.filter((host) => !removes(host))], false);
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
    const cut = lines.slice(most);
    const advice = cut.some(({ mark }) => '+-~'.includes(mark)) ? '; --json lists every change' : '';
    if (cut.length > 0) body.push(colours.dim(`  … and ${counted(cut.length, 'more line')}${advice}`));
    return [[colours.bold(title), ...body].join('\n')];
  };

  const applications: Line[] = [];
  const relations: Line[] = [];
  for (const change of plan.changes) {
    if ('application' in change) applications.push({ mark: markOf(change), text: change.application });
    if ('endpoints' in change) relations.push({ mark: markOf(change), text: change.endpoints.join(' to ') });
  }
  const sections = [
    ...section('Machine map (blueprint = live)', mapLines(model, plan), LONGEST_MAP),
    ...section('Machines', machineLines(machineTree(model, plan))),
    ...section('Applications', applications),
    ...section('Relations', relations),
    plan.changes.length > 0
      ? `${colours.bold(`Plan for ${deployment}:`)} ${summary(plan.changes)}.`
      : `No changes to ${deployment}.`,
  ];
  return `${sections.join('\n\n')}\n`;
}
