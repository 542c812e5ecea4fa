import { getCenterY } from './geometry.ts';
import type { Box, Run } from './model.ts';

/** A page with more dots is assumed to contain a scatter plot. */
const maxDots = 80;

/** Inserts a bullet character into `runs` for each of `dots` that directly precedes the start of a line. */
export function addBullets(runs: Run[], dots: Box[]): void {
  if (dots.length > maxDots) return;
  for (const dot of dots) {
    const y = getCenterY(dot);
    const isAdjacent = (run: Run): boolean =>
      y > run.y0 && y < run.baseline && run.x1 > dot.x0 - run.size && run.x0 < dot.x1 + 1.5 * run.size;
    const adjacentRuns = runs.filter(isAdjacent);
    const [first] = adjacentRuns;
    if (!first || adjacentRuns.some((run) => run.x0 < dot.x1)) continue;
    const bulletRun = { ...first, x0: dot.x0, x1: dot.x1, text: '•', style: 0, link: undefined };
    runs.splice(runs.indexOf(first), 0, bulletRun);
  }
}
