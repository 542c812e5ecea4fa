import { computeBoundingBox, computeFraction, containsCenter, getCenterY, getWidth, splitBefore } from '../geometry.ts';
import { groupIntoLines } from '../lines.ts';
import { type Block, type Box, createBlock, type Run } from '../model.ts';
import { captionPattern } from '../patterns.ts';
import { splitBands, splitRuledColumns } from './bands.ts';
import { type Cell, getCenterX, isNumber, isYear, removeEmptyColumns } from './cells.ts';
import { findGrids } from './grids.ts';
import { type Rules, tolerance } from './rules.ts';

/** Extracts the tables that have rules between their columns. `remainingRuns` is the text outside them. */
export function extractRuledTables(runs: Run[], rules: Rules): { tables: Block[]; remainingRuns: Run[] } {
  const tables: Block[] = [];
  let remainingRuns = runs;
  for (const grid of findGrids(rules)) {
    const box = computeBoundingBox([...grid.horizontal, ...grid.vertical]);
    const allBands = fillGrid(
      grid,
      box,
      remainingRuns.filter((run) => containsCenter(box, run)),
    );
    const bands = removeEmptyColumns(trimCaptionAndNotes(allBands));
    if (bands.length === 0 || bands[0]!.length < 2) continue;
    const rows = splitBands(splitRuledColumns(bands));
    const cells = rows.flat();
    // A few tall cells are the frame of a page, unless each has a short label. Row 1 may continue the previous page.
    const hasRowLabels = rows
      .slice(1)
      .every(([label, next]) => label !== next && label!.length > 0 && label!.length <= 3);
    const isFrame = rows.length < 4 && cells.some((cell) => cell.length > 15) && !hasRowLabels;
    const distinctCells = [...new Set(cells)];
    if (rows.length < 2 || isFrame || computeFraction(distinctCells, (cell) => cell.length) <= 0.25) continue;
    const lines = distinctCells.flat();
    const tableRuns = new Set(bands.flat(2).flatMap((line) => line.runs));
    const { y0, y1 } = bands.length < allBands.length ? computeBoundingBox(lines) : box;
    tables.push({ ...createBlock('table', lines, { ...box, y0, y1 }), rows });
    remainingRuns = remainingRuns.filter((run) => !tableRuns.has(run));
  }
  return { tables, remainingRuns };
}

/** Returns the start of each interval between `edges`. Edges that nearly coincide count once. */
function findIntervalStarts(edges: number[]): number[] {
  return splitBefore(
    edges.sort((a, b) => a - b),
    (value, group) => value - group.at(-1)! > tolerance + 1,
  ).map(([first]) => first!);
}

/**
 * Assigns `runs` to the cells of a grid, and returns the bands between its horizontal rules that have text. Positions
 * without a rule between them are one spanning cell.
 */
function fillGrid({ horizontal, vertical }: Rules, box: Box, runs: Run[]): Cell[][] {
  const xs = findIntervalStarts([box.x0, ...vertical.map(getCenterX), box.x1]);
  const ys = findIntervalStarts([box.y0, ...horizontal.map(getCenterY), box.y1]);
  const columnCount = xs.length - 1;
  const rowCount = ys.length - 1;
  if (columnCount < 2 || rowCount < 1 || runs.length < 4 || columnCount * rowCount > 20 * runs.length) return [];
  const findIndex = (edges: number[], value: number): number =>
    Math.max(
      0,
      edges.findLastIndex((edge) => edge <= value),
    );
  const verticalByColumn = Map.groupBy(vertical, (rule) => findIndex(xs, getCenterX(rule)));
  const horizontalByRow = Map.groupBy(horizontal, (rule) => findIndex(ys, getCenterY(rule)));
  const runsByRow = Map.groupBy(runs, (run) => Math.min(rowCount - 1, findIndex(ys, getCenterY(run))));

  const grid: Run[][][] = [];
  for (let row = 0; row < rowCount; row++) {
    const y = (ys[row]! + ys[row + 1]!) / 2;
    const bandRuns = runsByRow.get(row) ?? [];
    const hasLeftBorder = (column: number): boolean =>
      !!verticalByColumn.get(column)?.some((rule) => rule.y0 < y && rule.y1 > y) ||
      isImpliedBorder(xs, column, bandRuns);
    const band: Run[][] = [];
    for (const columns of splitBefore([...xs.keys()].slice(0, -1), hasLeftBorder)) {
      const first = columns[0]!;
      const last = columns.at(-1)!;
      const x = (xs[first]! + xs[last + 1]!) / 2;
      const ownRuns = bandRuns.filter((run) => {
        const column = Math.min(columnCount - 1, findIndex(xs, run.x0 + Math.min(tolerance, getWidth(run) / 2)));
        return column >= first && column <= last;
      });
      const bandAbove = grid.at(-1) ?? [];
      const above = bandAbove[first];
      const isOpenAbove =
        above &&
        bandAbove.indexOf(above) === first &&
        bandAbove.lastIndexOf(above) === last &&
        !horizontalByRow.get(row)?.some((rule) => rule.x0 < x && rule.x1 > x);
      const cell = isOpenAbove && isCellContinuation(above, ownRuns, bandRuns, row) ? above : [];
      for (const run of ownRuns) cell.push(run);
      for (const column of columns) band[column] = cell;
    }
    grid.push(band);
  }
  const linesByCell = new Map<Run[], Cell>();
  const bands = grid.map((band) => band.map((cell) => linesByCell.getOrInsertComputed(cell, groupIntoLines)));
  return removeRedundantBands(bands);
}

/**
 * Returns whether `runs` have a cell boundary at `xs[column]` although no rule is drawn there, as in a table with
 * vertical rules only in its header: no run is near the boundary, and the adjacent text is over 1 em apart.
 */
function isImpliedBorder(xs: number[], column: number, runs: Run[]): boolean {
  const x = xs[column]!;
  let leftEnd = -Infinity;
  let rightStart = Infinity;
  for (const run of runs) {
    if (run.x0 < x - 1) leftEnd = Math.max(leftEnd, run.x1);
    else rightStart = Math.min(rightStart, run.x0);
  }
  return leftEnd < x + 1 && leftEnd > -Infinity && rightStart < xs[column + 1]! && rightStart - leftEnd > runs[0]!.size;
}

/**
 * Returns whether `runs` continue the cell `above`, from which no rule separates them. Below the header, text that is
 * aligned with a new row starts its own cell unless it wraps: some tables rule only their value columns.
 */
function isCellContinuation(above: Run[], runs: Run[], bandRuns: Run[], row: number): boolean {
  const [first] = runs;
  const last = above.at(-1);
  if (!first || !last || runs.length === bandRuns.length) return true;
  const isHeader = row < 3 && !bandRuns.some((run) => isNumber(run) && !isYear(run));
  const isAdjacent = first.baseline - last.baseline < 1.5 * first.size;
  return (
    (isAdjacent && (isHeader || /^[\p{Ll}(]/u.test(first.text))) ||
    !bandRuns.some((run) => !runs.includes(run) && Math.abs(run.baseline - first.baseline) < 1)
  );
}

/** Removes each band whose text is all in cells that span an adjacent band. */
function removeRedundantBands(bands: Cell[][]): Cell[][] {
  const isCoveredBy = (band: Cell[], other: Cell[] | undefined): boolean =>
    band.every((cell, column) => !cell.length || cell === other?.[column]);
  const keptBands: Cell[][] = [];
  for (const [index, band] of bands.entries())
    if (!isCoveredBy(band, keptBands.at(-1)) && !isCoveredBy(band, bands[index + 1])) keptBands.push(band);
  return keptBands;
}

/** Removes a caption in the first band and notes in the last, which some tables have inside their frame. */
function trimCaptionAndNotes(bands: Cell[][]): Cell[][] {
  const getFullWidthText = (band: Cell[]): string =>
    band[0] === band.at(-1) ? band[0]!.map((line) => line.text).join('\n') : '';
  const isProse = (text: string): boolean =>
    text.length > 100 || captionPattern.test(text.split('\n')[0]!) || /^(?:notes?|sources?) ?:/i.test(text);
  return bands.slice(
    Math.max(
      0,
      bands.findIndex((band) => !isProse(getFullWidthText(band))),
    ),
    bands.findLastIndex((band) => !isProse(getFullWidthText(band))) + 1,
  );
}
