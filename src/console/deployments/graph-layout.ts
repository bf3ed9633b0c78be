// Where each application and relation goes in the graph.
import { type EdgeLabel, Graph, type GraphLabel, layout, type NodeLabel, type Point } from '@dagrejs/dagre';
import { type Relation, splitEndpoint } from '../../model/blueprint/blueprint.ts';

/** The size of a node in each direction. Top to bottom is for a narrow screen, so its nodes are narrower. */
const NODES = { LR: { width: 176, height: 76 }, TB: { width: 132, height: 76 } };
const LETTER_WIDTH = 6.7;

interface Edge extends Point {
  label: string;
  /** An SVG path. */
  path: string;
}

export interface Drawing {
  width: number;
  height: number;
  /** The size of each application. */
  node: { width: number; height: number };
  /** The top left corner of each application that has a relation. */
  nodes: Map<string, Point>;
  edges: Edge[];
}

type Direction = 'LR' | 'TB';

/** An SVG path that leaves and arrives along the graph's direction, and bends smoothly through the points between. */
function curve(points: Point[], direction: Direction): string {
  const [along, across] = direction === 'LR' ? (['x', 'y'] as const) : (['y', 'x'] as const);
  const handle = (index: number, towards: Point): string => {
    const [before, point, after] = [points[index - 1], points[index] as Point, points[index + 1]];
    const climbs = before && after && (point[across] - before[across]) * (after[across] - point[across]) > 0;
    const slope = climbs ? (after[across] - before[across]) / (after[along] - before[along] || 1) : 0;
    const reach = (towards[along] - point[along]) * 0.45;
    const moved = { ...point };
    moved[along] += reach;
    moved[across] += reach * slope;
    return `${moved.x} ${moved.y}`;
  };
  const pieces = points.map((point, index) => {
    const from = points[index - 1];
    return `${from ? `C${handle(index - 1, point)} ${handle(index, from)} ` : 'M'}${point.x} ${point.y}`;
  });
  return pieces.join('');
}

/** The middle of the side of a node that faces `other`. */
function port(node: Point, other: Point, direction: Direction): Point {
  const { width, height } = NODES[direction];
  return direction === 'LR'
    ? { x: node.x + (Math.sign(other.x - node.x) * width) / 2, y: node.y }
    : { x: node.x, y: node.y + (Math.sign(other.y - node.y) * height) / 2 };
}

export function drawGraph(relations: Relation[], direction: Direction): Drawing {
  const size = NODES[direction];
  const graph = new Graph<GraphLabel, NodeLabel, EdgeLabel>({ multigraph: true });
  graph.setGraph({ rankdir: direction, nodesep: 20, edgesep: 16, ranksep: 64, marginx: 2, marginy: 2 });
  for (const [index, ends] of relations.entries()) {
    const [from, to] = [splitEndpoint(ends[0]), splitEndpoint(ends[1])];
    const label = [...new Set([from.name, to.name])].filter(Boolean).join(' → ');
    for (const { application } of [from, to]) graph.setNode(application, { ...size });
    const room = { width: label.length * LETTER_WIDTH + 12, height: 18, labelpos: 'c' } as const;
    graph.setEdge(from.application, to.application, { ...room, label }, String(index));
  }
  if (relations.length > 0) layout(graph);

  const centre = (name: string): Point => graph.node(name) as Point;
  const edges = graph.edges().map((edge): Edge => {
    const { points = [], x = 0, y = 0, label } = graph.edge(edge);
    const between = points.slice(1, -1);
    const [from, to] = [centre(edge.v), centre(edge.w)];
    const ends = edge.v === edge.w ? points : [port(from, to, direction), ...between, port(to, from, direction)];
    return { x, y, label: String(label), path: curve(ends, direction) };
  });
  const corners = graph.nodes().map((name): [string, Point] => {
    const { x, y } = centre(name);
    return [name, { x: x - size.width / 2, y: y - size.height / 2 }];
  });
  const { width = 0, height = 0 } = graph.graph();
  return { width, height, node: size, nodes: new Map(corners), edges };
}
