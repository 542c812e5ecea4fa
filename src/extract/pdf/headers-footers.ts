import { FrequencyCounter, rotateSize, computeBoundingBox } from './geometry.ts';
import { splitIntoCells, createLine, groupIntoLines } from './lines.ts';
import { type Block, type BodyText, type Box, type Line, createBlock, type RawPage } from './model.ts';
import { captionPattern } from './patterns.ts';
import { createTextRow, hasOverlap } from './tables/cells.ts';

/** A line in the top or bottom margin that is separated from the body text. */
interface Candidate {
  pageIndex: number;
  line: Line;
  isHeader: boolean;
  /** The baseline, quantized to 4 points. */
  rowKey: number;
  /**
   * Keys for matching across pages: the text with numbers masked, and each leading or trailing number minus
   * `pageIndex`.
   */
  keys: string[];
}

const pageNumberPattern =
  /^(?:page |p\. ?|[-–—] ?)?(?:\d{1,4}|(?=[ivxl])l?x{0,3}(?:ix|iv|v?i{0,3}))(?: ?(?:\/|of) ?\d{1,4}| ?[-–—])?$/i;

const runningNumberPattern =
  /^\W*\d+|\d+[\s\-–—\])]*$|\d+(?= ?(?:\/|of|\|) ?\d)|(?<=\b(?:page|seite|p\.) )\d+(?! \p{Ll})/giu;

/** Removes running headers, footers and page numbers from each page's main layer, and returns them by page. */
export function removeHeadersAndFooters(pages: RawPage[], body: BodyText): Block[][] {
  const candidates = pages.flatMap((page, index) => findCandidates(page, index, body));
  const keyCounts = new FrequencyCounter<string>();
  for (const { keys } of candidates) for (const key of keys) keyCounts.add(key);
  // If the candidates are the only text on most pages, they are content: remove nothing.
  const candidateRunCounts = new FrequencyCounter<number>();
  for (const { pageIndex, line } of candidates) candidateRunCounts.add(pageIndex, line.runs.length);
  const marginOnlyPages = [...candidateRunCounts].filter(
    ([pageIndex, runCount]) => runCount === pages[pageIndex]!.layers[0]!.runs.length,
  );
  if (marginOnlyPages.length > pages.length / 2) return pages.map(() => []);

  const minRepeatCount = pages.length > 4 ? 3 : 2;
  const isConfirmed = ({ line, keys }: Candidate): boolean =>
    keys.some((key) => keyCounts.get(key)! >= minRepeatCount) ||
    (pageNumberPattern.test(line.text) && !/^\d{4}$/.test(line.text));

  // A header with the current section's title rarely repeats, but has the same baseline as the confirmed headers.
  const confirmedCounts = new FrequencyCounter<number>();
  const candidateCounts = new FrequencyCounter<number>();
  for (const candidate of candidates) {
    candidateCounts.add(candidate.rowKey);
    if (isConfirmed(candidate)) confirmedCounts.add(candidate.rowKey);
  }
  const pageCountsByRow = new FrequencyCounter<number>();
  for (const { layers } of pages) {
    const rowKeys = new Set<number>();
    for (const run of layers[0]?.runs ?? []) if (candidateCounts.has(getRowKey(run))) rowKeys.add(getRowKey(run));
    for (const rowKey of rowKeys) pageCountsByRow.add(rowKey);
  }

  const marginBlocks = pages.map((): Block[] => []);
  for (const candidate of candidates) {
    const { pageIndex, line, isHeader, rowKey } = candidate;
    // If other pages have body text at this baseline, the line is not in a margin.
    const isInMargin = candidateCounts.get(rowKey)! >= 0.6 * pageCountsByRow.get(rowKey)!;
    const isInConfirmedRow = (confirmedCounts.get(rowKey) ?? 0) >= Math.max(3, 0.5 * candidateCounts.get(rowKey)!);
    const isPageNumber = pageNumberPattern.test(line.text) && isConfirmed(candidate);
    if (!isPageNumber && !(isInMargin && (isInConfirmedRow || isConfirmed(candidate)))) continue;
    const layer = pages[pageIndex]!.layers[0]!;
    const removedRuns = new Set(line.runs);
    layer.runs = layer.runs.filter((run) => !removedRuns.has(run));
    for (const cell of splitIntoCells(line).map(createLine)) {
      const marginKind = isHeader ? 'page_header' : 'page_footer';
      const kind = pageNumberPattern.test(cell.text) ? 'page_number' : marginKind;
      marginBlocks[pageIndex]!.push({ ...createBlock(kind, [cell], cell), rotation: layer.rotation });
    }
  }
  return marginBlocks;
}

const getRowKey = ({ baseline }: { baseline: number }): number => Math.round(baseline / 4);

function findCandidates(page: RawPage, pageIndex: number, body: BodyText): Candidate[] {
  const [layer] = page.layers;
  if (!layer) return [];
  const { height } = rotateSize(page, layer.rotation);
  const { y0, y1 } = computeBoundingBox(layer.runs);
  const marginHeight = 5 * body.leading * body.size;
  const topLines = groupIntoLines(layer.runs.filter((run) => run.baseline < Math.min(y0 + marginHeight, 0.3 * height)));
  const bottomLines = groupIntoLines(
    layer.runs.filter((run) => run.baseline > Math.max(y1 - marginHeight, 0.7 * height)),
  ).reverse();

  return [topLines, bottomLines].flatMap((lines) => {
    const isHeader = lines === topLines;
    const isSeparated = (line: Line, innerLine: Line | undefined): boolean =>
      !innerLine || Math.abs(innerLine.baseline - line.baseline) > Math.max(1.6, 1.2 * body.leading) * body.size;
    const outerLineLimit = isHeader ? 0.16 : 0.2;
    const lastMarginIndex = lines.slice(0, 3).findLastIndex((line, index) => {
      const edgeDistance = isHeader ? line.baseline / height : 1 - line.baseline / height;
      return edgeDistance < (index ? 0.1 : outerLineLimit) && isSeparated(line, lines[index + 1]);
    });
    const marginLines = lines.slice(0, lastMarginIndex + 1);
    const tableRowIndex = marginLines.findIndex((line, index) =>
      isTableRow(line, lines.slice(index + 1, index + 4), page.rules),
    );
    return marginLines
      .slice(0, tableRowIndex < 0 ? undefined : tableRowIndex)
      .filter(
        (line) => line.size < 1.15 * body.size + 1 && !captionPattern.test(line.text) && !startsWithSuperscript(line),
      )
      .map((line) => {
        const numbers = new Set([/^\d{1,4}\b/.exec(line.text)?.[0], /\b\d{1,4}$/.exec(line.text)?.[0]]);
        const offsets = [...numbers]
          .filter(Boolean)
          .map((number) => `${isHeader} offset ${Number(number) - pageIndex}`);
        return {
          pageIndex,
          line,
          isHeader,
          rowKey: getRowKey(line),
          keys: [`${isHeader} ${line.text.replaceAll(runningNumberPattern, '#')}`, ...offsets],
        };
      });
  });
}

/**
 * Returns whether `line` is part of a table that reaches into the margin: it shares at least three vertical `rules`, or
 * at least three aligned cells, with one of `innerLines`.
 */
function isTableRow(line: Line, innerLines: Line[], rules: Box[]): boolean {
  const findRuleXs = ({ y0, baseline }: Line): Set<number> =>
    new Set(rules.filter((rule) => rule.y0 < y0 + 1 && rule.y1 > baseline).map((rule) => Math.round(rule.x0)));
  const ruleXs = findRuleXs(line);
  const isRuled = ruleXs.size > 2 && innerLines.some((inner) => findRuleXs(inner).intersection(ruleXs).size > 2);
  const { fragments } = createTextRow(line);
  const hasSameColumns = (inner: Line): boolean => {
    const innerFragments = createTextRow(inner).fragments;
    return (
      innerFragments.length === fragments.length &&
      fragments.every((fragment, index) => hasOverlap(fragment, innerFragments[index]!))
    );
  };
  return isRuled || (fragments.length > 2 && innerLines.some(hasSameColumns));
}

/** Returns whether a line starts with a superscript, such as a footnote marker. */
export function startsWithSuperscript({ runs: [first], size, baseline }: Line): boolean {
  return first!.text.length < 4 && first!.baseline < baseline - 0.15 * size;
}
