import type { Box } from '../model.ts';
import { type Rules, tolerance } from './rules.ts';

/** Groups `rules` into grids: sets of horizontal and vertical rules that are connected by their intersections. */
export function findGrids({ horizontal, vertical }: Rules): Rules[] {
  if (!vertical.length) return [];
  let grids: Rules[] = vertical.map((stroke) => ({ horizontal: [], vertical: [stroke] }));
  for (const stroke of horizontal) {
    const touchesStroke = (other: Box): boolean =>
      other.x1 > stroke.x0 - tolerance &&
      other.x0 < stroke.x1 + tolerance &&
      other.y1 > stroke.y0 - tolerance &&
      other.y0 < stroke.y1 + tolerance;
    const [first, ...others] = grids.filter((grid) => grid.vertical.some(touchesStroke));
    first?.horizontal.push(stroke);
    if (!first || !others.length) continue;
    for (const other of others) {
      first.horizontal.push(...other.horizontal);
      first.vertical.push(...other.vertical);
    }
    const mergedGrids = new Set(others);
    grids = grids.filter((grid) => !mergedGrids.has(grid));
  }
  return grids.filter((grid) => grid.horizontal.length);
}
