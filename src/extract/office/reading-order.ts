import type { Box } from '../pdf/model.ts';

/** Bounds the recursion, so that the time is O(n log n) for any arrangement. */
const maxCutDepth = 8;

/** Sorts the shapes of a slide by recursive XY-cut: each step splits them at their widest horizontal or vertical gaps. */
export function sortByPosition<Shape extends Box>(shapes: Shape[], depth = 0): Shape[] {
  if (shapes.length < 2) return shapes;
  const rows = measureGaps(shapes, 'y0', 'y1');
  const columns = measureGaps(shapes, 'x0', 'x1');
  const { sortedShapes, gaps, widestGap } = columns.widestGap > rows.widestGap ? columns : rows;
  if (widestGap < 0 || depth === maxCutDepth) return shapes.toSorted((a, b) => a.y0 - b.y0 || a.x0 - b.x0);
  const groups: Shape[][] = [];
  for (const [index, shape] of sortedShapes.entries()) {
    if (index === 0 || gaps[index]! >= widestGap * 0.8) groups.push([]);
    groups.at(-1)!.push(shape);
  }
  return groups.flatMap((group) => sortByPosition(group, depth + 1));
}

/** Sorts `shapes` along one axis. `gaps[i]` is the free distance before shape `i`, and is negative for an overlap. */
function measureGaps<Shape extends Box>(
  shapes: Shape[],
  start: 'x0' | 'y0',
  end: 'x1' | 'y1',
): { sortedShapes: Shape[]; gaps: number[]; widestGap: number } {
  const sortedShapes = shapes.toSorted((a, b) => a[start] - b[start]);
  let coveredEnd = -Infinity;
  const gaps = sortedShapes.map((shape, index) => {
    const gap = index === 0 ? -1 : shape[start] - coveredEnd;
    coveredEnd = Math.max(coveredEnd, shape[end]);
    return gap;
  });
  return { sortedShapes, gaps, widestGap: gaps.reduce((a, b) => Math.max(a, b)) };
}
