// Maximum-weight bipartite matching by shortest augmenting paths (the Hungarian method), in a form that suits large
// models: a row or column stands for any number of like things, only possible pairs are listed, and a pair's exact
// weight is asked for only when its cheap upper bound shows that it could matter.

/**
 * The columns that a row can be paired with. Each row's edges are read before the next are asked for, so the arrays may
 * be reused.
 */
export interface Edges {
  columns: ArrayLike<number>;
  /** For each of `columns`, a number no smaller than the weight. */
  bounds: ArrayLike<number>;
}

interface MatchingProblem {
  /** How many things each row stands for. */
  rows: number[];
  /** How many things each column can take. */
  columns: number[];
  edges(row: number): Edges;
  /** A pair's exact weight, which is positive. Without this function, the bounds are the weights. */
  weight?(row: number, column: number): number;
}

/** One step of an augmenting path: `row` moves into `column`, or is left unmatched if there is no column. */
interface Move {
  row: number;
  column: Column | undefined;
  weight: number;
  /** What the path has cost up to here. */
  cost: number;
  /** The move that displaced the row, unless the path starts with it. */
  after: Move | undefined;
}

interface Column {
  index: number;
  room: number;
  /** The dual variable: what a row gives up to enter. It is 0 while there is room. */
  price: number;
  matched: Map<number, { count: number; weight: number }>;
}

function cheapestPath(problem: MatchingProblem, columns: Column[], start: number): Move {
  const frontier = new Map<Column, Move>();
  const settled = new Map<Column, Move>();
  const visited = new Set<number>();
  let best: Move = { row: start, column: undefined, weight: 0, cost: 0, after: undefined };

  const visit = (row: number, base: number, after: Move | undefined): void => {
    visited.add(row);
    if (base < best.cost) best = { row, column: undefined, weight: 0, cost: base, after };
    const { columns: candidates, bounds } = problem.edges(row);
    const consider = (column: Column, bound: number): void => {
      if (settled.has(column)) return;
      const known = frontier.get(column)?.cost ?? best.cost;
      if (base + column.price - bound >= known) return;
      const weight = problem.weight?.(row, column.index) ?? bound;
      const move = { row, column, weight, cost: base + column.price - weight, after };
      if (move.cost >= known) return;
      if (column.room > 0) best = move;
      else frontier.set(column, move);
    };
    // The most promising column with room comes first, since it rules out most others before they are weighed.
    let first: Column | undefined;
    let highest = 0;
    for (let edge = 0; edge < candidates.length; edge++) {
      const bound = bounds[edge] as number;
      if (bound <= highest) continue;
      const column = columns[candidates[edge] as number] as Column;
      if (column.room === 0) continue;
      first = column;
      highest = bound;
    }
    if (first) consider(first, highest);
    for (let edge = 0; edge < candidates.length; edge++) {
      const bound = bounds[edge] as number;
      if (base - bound >= best.cost) continue;
      const column = columns[candidates[edge] as number] as Column;
      if (column !== first && base + column.price - bound < best.cost) consider(column, bound);
    }
  };

  visit(start, 0, undefined);
  for (;;) {
    let nearest = best;
    for (const move of frontier.values()) if (move.cost < nearest.cost) nearest = move;
    const { column } = nearest;
    if (nearest === best || !column) break;
    frontier.delete(column);
    settled.set(column, nearest);
    for (const [row, { weight }] of column.matched) {
      if (!visited.has(row)) visit(row, nearest.cost + weight - column.price, nearest);
    }
  }
  for (const [column, { cost }] of settled) column.price += Math.max(best.cost - cost, 0);
  return best;
}

/** Sends as many things along the path as it can carry, up to `wanted`, and returns how many that was. */
function augment(last: Move, wanted: number): number {
  let count = Math.min(wanted, last.column?.room ?? wanted);
  for (let move = last; move.after; move = move.after) {
    count = Math.min(count, move.after.column?.matched.get(move.row)?.count ?? 0);
  }
  const hold = (column: Column | undefined, row: number, more: number, weight: number): void => {
    if (!column) return;
    const held = column.matched.get(row) ?? { count: 0, weight };
    held.count += more;
    column.room -= more;
    if (held.count > 0) column.matched.set(row, held);
    else column.matched.delete(row);
  };
  for (let move: Move | undefined = last; move; move = move.after) {
    hold(move.column, move.row, count, move.weight);
    hold(move.after?.column, move.row, -count, 0);
  }
  return count;
}

/**
 * Returns, for each row, how many of its things go to each column, in the order of the columns. The rest are unmatched.
 */
export function maxWeightMatching(problem: MatchingProblem): Map<number, number>[] {
  const columns = problem.columns.map((room, index): Column => ({ index, room, price: 0, matched: new Map() }));
  for (const [row, size] of problem.rows.entries()) {
    for (let left = size; left > 0; ) left -= augment(cheapestPath(problem, columns, row), left);
  }
  const shares = problem.rows.map(() => new Map<number, number>());
  for (const { index, matched } of columns) for (const [row, { count }] of matched) shares[row]?.set(index, count);
  return shares;
}
