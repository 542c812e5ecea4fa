import { splitBefore, getCenterY, type Size, rotateBox, computeBoundingBox } from './geometry.ts';
import type { Run } from './model.ts';
import { unspacedScriptPattern } from './patterns.ts';

const isTall = (run: Run): boolean => run.y1 - run.y0 > 1.7 * run.size;
const canStack = (run: Run): boolean => isTall(run) || (run.text.length === 1 && unspacedScriptPattern.test(run.text));

/**
 * Separates vertical CJK text (upright characters stacked top to bottom) from `runs`. The vertical runs are rotated a
 * quarter turn counterclockwise, so that their columns become lines.
 */
export function extractVerticalText(runs: Run[], page: Size): { horizontal: Run[]; vertical: Run[] } {
  if (!runs.some(canStack)) return { horizontal: runs, vertical: [] };
  const stacks = splitBefore(runs, (run, stack) => {
    const above = stack.at(-1)!;
    const isDirectlyBelow =
      Math.abs(run.x0 - above.x0) < 0.3 * run.size && Math.abs(run.y0 - above.y1) < 0.15 * run.size;
    return !isDirectlyBelow || !canStack(run) || !canStack(above);
  });
  const { upright: horizontalStacks = [], stacked: verticalStacks = [] } = Object.groupBy(stacks, (stack) =>
    stack.length > 2 || stack.some(isTall) ? 'stacked' : 'upright',
  );
  const vertical = verticalStacks.map((stack, order): Run => {
    const box = rotateBox(computeBoundingBox(stack), page, 3);
    const centerY = getCenterY(box);
    const { size } = stack[0]!;
    return {
      ...stack[0]!,
      ...box,
      y0: centerY - size / 2,
      y1: centerY + size / 2,
      baseline: centerY + 0.3 * size,
      text: stack.map((run) => run.text).join(''),
      order,
    };
  });
  return { horizontal: horizontalStacks.flat(), vertical };
}
