import { computeBoundingBox, getCenterY, getHeight, getWidth, splitBefore } from '../geometry.ts';
import type { Box, Line } from '../model.ts';
import type { Interval } from './cells.ts';

/** The maximum distance, in points, between two strokes that count as touching. */
export const tolerance = 3;

export interface Rules {
  /** Sorted from top to bottom. */
  horizontal: Box[];
  vertical: Box[];
}

const transposeBox = ({ x0, y0, x1, y1 }: Box): Box => ({ x0: y0, y0: x0, x1: y1, y1: x1 });

/** Merges the collinear `strokes` that touch. Many programs draw each cell's border separately. */
export function joinStrokes(strokes: Box[]): Rules {
  const vertical = strokes.filter((stroke) => getHeight(stroke) > getWidth(stroke));
  return {
    horizontal: joinHorizontalStrokes(strokes.filter((stroke) => getHeight(stroke) <= getWidth(stroke))),
    vertical: joinHorizontalStrokes(vertical.map(transposeBox)).map(transposeBox),
  };
}

function joinHorizontalStrokes(strokes: Box[]): Box[] {
  return splitBefore(
    strokes.sort((a, b) => getCenterY(a) - getCenterY(b)),
    (stroke, collinearStrokes) => getCenterY(stroke) - getCenterY(collinearStrokes[0]!) > 1.5,
  ).flatMap((collinearStrokes) => {
    let end = -Infinity;
    const isDisconnected = (stroke: Box, group: Box[]): boolean => {
      end = Math.max(end, group.at(-1)!.x1);
      return stroke.x0 > end + tolerance;
    };
    return splitBefore(
      collinearStrokes.sort((a, b) => a.x0 - b.x0),
      isDisconnected,
    ).map(computeBoundingBox);
  });
}

/** Returns the horizontal `rules` between the lines `above` and `below`. A missing line is assumed to be 2.5 em away. */
export function findRulesBetween(rules: Box[], above: Line | undefined, below: Line | undefined): Box[] {
  const top = above ? above.baseline : below!.y0 - 2.5 * below!.size;
  const bottom = below ? getCenterY(below) : above!.baseline + 2.5 * above!.size;
  return rules.filter((rule) => rule.y1 > top && rule.y0 < bottom);
}

/** Returns whether `rules` extend from the first of `columns` to the last and cover 85% of their width. */
export function isFullWidth(rules: Box[], columns: Interval[]): boolean {
  const { x0, x1: firstColumnEnd } = columns[0]!;
  const { x1 } = columns.at(-1)!;
  let coveredWidth = 0;
  for (const rule of rules) coveredWidth += Math.max(0, Math.min(x1, rule.x1) - Math.max(x0, rule.x0));
  return coveredWidth > 0.85 * (x1 - x0) && rules.some((rule) => rule.x0 < firstColumnEnd && rule.x1 > x0);
}
