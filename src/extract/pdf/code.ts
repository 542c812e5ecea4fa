import { getWidth } from './geometry.ts';
import { hasSpaceBetween } from './lines.ts';
import { type Line, type Run, Style } from './model.ts';

const maxPadding = 200;

/** Returns the text of a code block, with indentation, alignment and blank lines reconstructed from positions. */
export function buildCodeText(lines: Line[]): string {
  const runs = lines.flatMap((line) => line.runs);
  const gridPitch = measureGridPitch(lines);
  const pitch = gridPitch ?? measureGlyphPitch(runs);
  const isOnGrid = (run: Run): boolean => !!gridPitch && !!(run.style & Style.mono);
  const getMargin = (run: Run): number => (isOnGrid(run) ? (run.text.length * pitch - getWidth(run)) / 2 : 0);
  const left = runs.reduce((x, run) => Math.min(x, run.x0 - getMargin(run)), Infinity);
  return lines
    .map((line, lineIndex) => {
      let text = lineIndex && line.baseline - lines[lineIndex - 1]!.baseline > 1.9 * line.size ? '\n' : '';
      for (const [index, run] of line.runs.entries()) {
        const previous = line.runs[index - 1];
        const gap = run.x0 - getMargin(run) - (previous ? previous.x1 + getMargin(previous) : left);
        const hasSpace = !!previous && !(isOnGrid(previous) && isOnGrid(run)) && hasSpaceBetween(previous, run);
        text += ' '.repeat(Math.min(maxPadding, Math.max(Number(hasSpace), Math.round(gap / pitch)))) + run.text;
      }
      return text;
    })
    .join('\n');
}

function measureGlyphPitch(runs: Run[]): number {
  const longestRun = runs.reduce((best, run) =>
    run.style & Style.mono && !(best.style & Style.mono && best.text.length >= run.text.length) ? run : best,
  );
  return Math.max(getWidth(longestRun) / longestRun.text.length, 0.3 * longestRun.size);
}

/**
 * Returns the column width of code whose tokens are centered on a grid wider than its glyphs, as LaTeX's listings package
 * sets them, or undefined for other code. Such tokens are separated by gaps that are too narrow to be spaces.
 */
function measureGridPitch(lines: Line[]): number | undefined {
  const pitches = lines.flatMap(({ runs }) =>
    runs.flatMap((run, index) => {
      const previous = runs[index - 1];
      if (!previous || !(previous.style & run.style & Style.mono)) return [];
      const gap = (run.x0 - previous.x1) / run.size;
      if (gap < 0.04 || gap > 0.21) return [];
      return (run.x0 + run.x1 - previous.x0 - previous.x1) / (run.text.length + previous.text.length);
    }),
  );
  return pitches.length > 1 ? pitches.sort((a, b) => a - b)[pitches.length >> 1] : undefined;
}
