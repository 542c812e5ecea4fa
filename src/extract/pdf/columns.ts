import { splitBefore, computeFraction, FrequencyCounter, computeBoundingBox, getWidth } from './geometry.ts';
import { computeGap, isRightToLeft } from './lines.ts';
import type { Block, Box, Run } from './model.ts';
import { lowercaseStartPattern, unspacedScriptPattern } from './patterns.ts';

/** A unit that a column gutter cannot cross: text without a wide gap, or a whole table. */
export interface Segment extends Box {
  runs: Run[];
  order: number;
  table?: Block;
}

const maxDepth = 6;

export function groupIntoSegments(runs: Run[]): Segment[] {
  const startsNewSegment = (run: Run, group: Run[]): boolean => {
    const last = group.at(-1)!;
    const size = Math.max(run.size, last.size);
    return Math.abs(run.baseline - last.baseline) > 0.6 * size || computeGap(last, run) > 0.8 * size;
  };
  return splitBefore(runs, startsNewSegment).map((group) => {
    const { x0, y0, x1, y1 } = computeBoundingBox(group);
    return { x0, y0, x1, y1, runs: group, order: group[0]!.order };
  });
}

/** Recursively splits a page into single-column regions, in reading order. `em` is the body font size. */
export function splitColumns(segments: Segment[], em: number, depth = 0): Segment[][] {
  if (!segments.length) return [];
  const sortedSegments = segments.toSorted((a, b) => a.y0 - b.y0);
  let best: { x: number; regions: Segment[][]; segmentCount: number } | undefined;
  for (const x of depth < maxDepth ? findGutterCandidates(sortedSegments, em) : []) {
    const regions = findMultiColumnRegions(sortedSegments, x, em);
    const segmentCount = regions.reduce((sum, region) => sum + region.length, 0);
    if (segmentCount > (best?.segmentCount ?? 0)) best = { x, regions, segmentCount };
  }
  if (!best) return [sortedSegments];

  const { x, regions } = best;
  const regionBySegment = new Map(regions.flatMap((region) => region.map((segment) => [segment, region] as const)));
  return splitBefore(sortedSegments, (segment, band) => regionBySegment.get(segment) !== regionBySegment.get(band[0]!))
    .flatMap((band) => {
      if (!regionBySegment.has(band[0]!)) return [band];
      return computeFraction(band, (segment) => segment.runs.some(isRightToLeft)) > 0.5
        ? partitionAtX(band, x).reverse()
        : partitionAtX(band, x);
    })
    .flatMap((part) => splitColumns(part, em, depth + 1));
}

/** Returns up to 5 x coordinates just left of where the most text starts, at least 8 `em` from the left margin. */
function findGutterCandidates(segments: Segment[], em: number): number[] {
  const left = computeBoundingBox(segments).x0;
  const starts = new FrequencyCounter<number>();
  for (const segment of segments)
    if (segment.x0 > left + 8 * em) starts.add(Math.floor(segment.x0 / 3) * 3, getWidth(segment));
  return [...starts]
    .filter(([, width]) => width > 8 * em)
    .sort((a, b) => b[1] - a[1])
    .slice(0, 5)
    .map(([x]) => x - 0.3 * em);
}

function partitionAtX(segments: Segment[], x: number): [Segment[], Segment[]] {
  return [segments.filter((segment) => segment.x0 < x), segments.filter((segment) => segment.x0 >= x)];
}

/** Returns the horizontal bands of the page that have a column on each side of `x`. */
function findMultiColumnRegions(sortedSegments: Segment[], x: number, em: number): Segment[][] {
  const isOverfullLine = (segment: Segment): boolean => segment.x0 < x - 12 * em && segment.x1 < x + 3 * em;
  const crossesGutter = (segment: Segment): boolean =>
    segment.x0 < x && segment.x1 > x + 0.3 * em && !isOverfullLine(segment);
  const sections = splitBefore(sortedSegments, (segment, group) => crossesGutter(segment) || crossesGutter(group[0]!));
  return sections
    .filter((section) => section.length > 4)
    .flatMap((section) =>
      hasInterleavedColumns(section, x, em)
        ? [section]
        : splitByDrawOrder(section).filter((band) => isDrawnAsColumns(band, x, em)),
    );
}

/** Splits at each vertical gap where all segments above precede all segments below in drawing order. */
function splitByDrawOrder(sortedSegments: Segment[]): Segment[][] {
  const minOrderBelow = sortedSegments.map((segment) => segment.order);
  for (let index = sortedSegments.length - 2; index >= 0; index--) {
    minOrderBelow[index] = Math.min(minOrderBelow[index]!, minOrderBelow[index + 1]!);
  }
  let bottom = -Infinity;
  let maxOrderAbove = -1;
  let index = 0;
  return splitBefore(sortedSegments, (segment, band) => {
    bottom = Math.max(bottom, band.at(-1)!.y1);
    maxOrderAbove = Math.max(maxOrderAbove, band.at(-1)!.order);
    index++;
    return maxOrderAbove < minOrderBelow[index]! && segment.y0 > bottom - 1;
  });
}

function countSideChanges(segments: Segment[], x: number): number {
  const segmentsInDrawOrder = segments.toSorted((a, b) => a.order - b.order);
  return splitBefore(segmentsInDrawOrder, (segment, group) => segment.x0 < x !== group[0]!.x0 < x).length - 1;
}

const collectRowKeys = (segments: Segment[]): Set<number> =>
  new Set(segments.map((segment) => Math.round(segment.y1 / 2)));
const computeMedianWidth = (segments: Segment[]): number =>
  segments.map(getWidth).sort((a, b) => a - b)[segments.length >> 1] ?? 0;

/** Distinguishes columns from a table by drawing order: columns are nearly always drawn sequentially, tables by row. */
function isDrawnAsColumns(band: Segment[], x: number, em: number): boolean {
  if (band.length < 4) return false;
  const [left, right] = partitionAtX(band, x);
  const leftRows = collectRowKeys(left);
  const rightRows = collectRowKeys(right);
  const rowCount = Math.max(leftRows.size, rightRows.size);
  if (!left.length || !right.length || rowCount < 3 || countSideChanges(band, x) > Math.max(1, rowCount / 6))
    return false;
  if (computeMedianWidth(left) > 12 * em) return true;
  // A form may draw all labels and then all values, with each value in the same row as its label.
  return rowCount >= 20 || (rowCount >= 5 && computeFraction([...rightRows], (row) => leftRows.has(row)) < 0.7);
}

/**
 * Detects columns that are drawn line by line across the page. Drawing order cannot distinguish these from a table, so
 * this requires similar column widths and lines that start mid-sentence.
 */
function hasInterleavedColumns(section: Segment[], x: number, em: number): boolean {
  const [left, right] = partitionAtX(section, x);
  const rowCount = Math.min(collectRowKeys(left).size, collectRowKeys(right).size);
  if (rowCount < 3) return false;
  const [minWidth, maxWidth] = [computeMedianWidth(left), computeMedianWidth(right)].sort((a, b) => a - b) as [
    number,
    number,
  ];
  const startsMidSentence = ({ runs: [first] }: Segment): boolean =>
    !!first && (lowercaseStartPattern.test(first.text) || unspacedScriptPattern.test(first.text));
  return (
    minWidth > 11 * em &&
    minWidth > 0.75 * maxWidth &&
    computeFraction(left, startsMidSentence) > 0.4 &&
    computeFraction(right, startsMidSentence) > 0.4 &&
    countSideChanges(section, x) > rowCount
  );
}
