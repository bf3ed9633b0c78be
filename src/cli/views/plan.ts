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

/** Up to this many lines, the whole tree is shown. Past that, only the changes are shown. */
const MAX_WHOLE_TREE_LINES = 80;
/** A section is cut off after this many lines. */
const MAX_SECTION_LINES = 400;
const MAX_MAP_LINES = 40;
const MAX_COLUMN_WIDTH = 44;

function isUnchanged({ mark, children }: Node): boolean {
  return mark === ' ' && children.every(isUnchanged);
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
    const changed = whole ? nodes : nodes.filter((node) => !isUnchanged(node));
    const hidden = nodes.length - changed.length;
    return hidden < 2 ? nodes : [...changed, { mark: ' ', text: `(${hidden} ${what})`, children: [] }];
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
  if (hosts.every(isUnchanged)) return [];
  const whole = treeLines(hosts, true);
  if (whole.length <= MAX_WHOLE_TREE_LINES) return whole;
  const changing = treeLines(hosts, false);
  if (changing.length <= MAX_SECTION_LINES) return changing;
  // Hosts with removals come first, so that no removal is cut off.
  return treeLines([...hosts.filter(removes), ...hosts.filter((host) => !removes(host))], false);
}

/** The machine map: each match that the planner inferred or was given, leaving out matches already on record. */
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
  const parts: string[] = [];
  for (const [mark, verb] of Object.entries({ '+': 'add', '~': 'update', '-': 'remove' })) {
    const groups = groupBy(byMark.get(mark as Mark) ?? [], nounOf);
    const counts = nouns.filter((noun) => groups.has(noun)).map((noun) => counted(groups.get(noun)?.length ?? 0, noun));
    if (counts.length > 0) parts.push(`${verb} ${listOf(counts)}`);
  }
  return parts.join('; ');
}

export function renderPlan(deployment: string, model: Model, plan: Plan, options: { colour: boolean }): string {
  const colours = picocolors.createColors(options.colour);
  const paints = { '+': colours.green, '-': colours.red, '~': colours.yellow, '?': colours.yellow, ' ': String };
  const section = (title: string, lines: Line[], most = MAX_SECTION_LINES): string[] => {
    if (lines.length === 0) return [];
    const shown = lines.slice(0, most);
    const width = Math.min(MAX_COLUMN_WIDTH, Math.max(...shown.map(({ text }) => text.length)));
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
    ...section('Machine map (blueprint = live)', mapLines(model, plan), MAX_MAP_LINES),
    ...section('Machines', machineLines(machineTree(model, plan))),
    ...section('Applications', applications),
    ...section('Relations', relations),
    plan.changes.length > 0
      ? `${colours.bold(`Plan for ${deployment}:`)} ${summary(plan.changes)}.`
      : `No changes to ${deployment}.`,
  ];
  return `${sections.join('\n\n')}\n`;
}
