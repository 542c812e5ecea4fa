import { startsWithSuperscript } from './headers-footers.ts';
import { splitBefore, computeFraction, computeBoundingBox, getWidth } from './geometry.ts';
import { splitIntoCells, computeGap } from './lines.ts';
import { type Block, type BlockKind, type BodyText, type Box, type Line, createBlock, Style } from './model.ts';
import {
  bulletPattern,
  captionPattern,
  itemNumberPattern,
  dotLeaderPattern,
  lowercaseStartPattern,
  otherMarkerPattern,
  sectionNumberPattern,
  sentenceEndPattern,
  unspacedScriptPattern,
} from './patterns.ts';

/** Groups the lines of one column into paragraphs, headings, list items and code. */
export function groupIntoBlocks(lines: Line[], column: Box, body: BodyText): Block[] {
  const blocks: Block[] = [];
  for (const cluster of splitBefore(lines, (line, above) => !isInSameCluster(above, line, body))) {
    const right = findRightEdge(cluster, column);
    const codeLines = findCodeLines(cluster, right);
    const startsNewBlock = (line: Line, group: Line[]): boolean =>
      codeLines.has(line) !== codeLines.has(group[0]!) ||
      (!codeLines.has(line) && isParagraphStart(line, group, right, body));
    for (const group of splitBefore(cluster, startsNewBlock)) {
      const kind = codeLines.has(group[0]!) ? 'code' : classifyBlock(group, body);
      const last = blocks.at(-1);
      if (kind === 'code' && last?.kind === 'code' && group[0]!.y0 - last.y1 < 3 * group[0]!.size) {
        Object.assign(last, computeBoundingBox([last, ...group]));
        last.lines.push(...group);
      } else blocks.push(createBlock(kind, group, computeBoundingBox(group), column));
    }
  }
  return blocks;
}

function isInSameCluster(cluster: Line[], line: Line, body: BodyText): boolean {
  const above = cluster.at(-1)!;
  const size = Math.max(above.size, line.size);
  const lineSpacing = line.baseline - above.baseline;
  if (size > 1.15 * body.size && above.size === line.size)
    return lineSpacing <= Math.max(1.17 * body.leading, 1.65) * size;
  if (lineSpacing <= 1.17 * body.leading * size) return true;
  // Allow a larger spacing: a passage may have its own leading, and a tall formula increases the spacing.
  const isSimilar = Math.min(above.size, line.size) > 0.88 * size && Math.abs(above.x0 - line.x0) < 4 * size;
  if (lineSpacing > 2.6 * size || !isSimilar || getWidth(above) < 9 * size) return false;
  const before = cluster.at(-2);
  if (before)
    return lineSpacing < (above.baseline - before.baseline) * (isSentenceContinuation(above, line) ? 1.4 : 1.07);
  const isNearBodyLeading = lineSpacing < 1.45 * body.leading * size;
  if (isSentenceContinuation(above, line))
    return isNearBodyLeading || getWidth(above) > Math.max(25 * size, 0.85 * getWidth(line));
  const isJustified = getWidth(above) > 20 * size && Math.abs(above.x1 - line.x1) < 0.3 * size;
  return isNearBodyLeading && isJustified && above.style === line.style && !sentenceEndPattern.test(above.text);
}

function isSentenceContinuation(above: Line, line: Line): boolean {
  return lowercaseStartPattern.test(line.text) && !sentenceEndPattern.test(above.text);
}

/** Returns the x coordinate at which the lines of `cluster` wrap. A quotation or abstract is narrower than `column`. */
function findRightEdge(cluster: Line[], column: Box): number {
  const ends = cluster.map((line) => line.x1).sort((a, b) => b - a);
  const edge = ends[Math.floor(ends.length / 8)]!;
  const wrapCount = cluster.filter(
    (line, index) => index > 0 && isSentenceContinuation(cluster[index - 1]!, line) && !(line.style & Style.mono),
  ).length;
  const minWrappedWidth = (wrapCount > 2 ? 9 : 14) * cluster[0]!.size;
  const minWidth = wrapCount ? minWrappedWidth : 0.7 * getWidth(column);
  return edge - column.x0 > minWidth ? edge : column.x1;
}

/** Returns whether the first word of `line` would have fit between the end of `above` and `right`. */
export function hasEarlyLineBreak(above: Line, line: Line, right: number): boolean {
  const [{ text, x0, x1 }] = line.runs as [Line['runs'][0]];
  const firstWordLength = unspacedScriptPattern.test(text[0]!) ? 2 : `${line.text} `.indexOf(' ');
  return right - above.x1 > ((x1 - x0) / text.length) * firstWordLength * 1.15 + 0.6 * line.size;
}

/** Returns the monospace lines of `cluster`, except inline code that a sentence wraps into or out of. */
function findCodeLines(cluster: Line[], right: number): Set<Line> {
  const codeLines = new Set<Line>();
  for (const [index, line] of cluster.entries()) {
    const above = cluster[index - 1];
    const below = cluster[index + 1];
    const followsCode = !!above && codeLines.has(above);
    const hasCodeComment =
      line.runs[0]!.style & Style.mono && (followsCode || !above) && /(?:^| )(?:#|\/\/|\/\*|;) /.test(line.text);
    if (!(line.style & Style.mono || hasCodeComment) || line.text.startsWith('•') || startsWithSuperscript(line))
      continue;
    if (/\d$/.test(line.text) && line.text.includes('. . . . .')) continue;
    const continuesPreviousLine =
      above &&
      !followsCode &&
      !hasEarlyLineBreak(above, line, right) &&
      line.x0 < above.x0 + 2 * line.size &&
      !above.text.endsWith(':');
    const continuesOnNextLine =
      below &&
      !followsCode &&
      !(below.style & Style.mono) &&
      !hasEarlyLineBreak(line, below, right) &&
      lowercaseStartPattern.test(below.text);
    if (!continuesPreviousLine && !continuesOnNextLine) codeLines.add(line);
  }
  return codeLines;
}

function isParagraphStart(line: Line, group: Line[], right: number, body: BodyText): boolean {
  const above = group.at(-1)!;
  const { size, text } = line;
  const isMidSentence = isSentenceContinuation(above, line);
  const followsSentenceEnd = sentenceEndPattern.test(above.text);
  const followsEarlyBreak = hasEarlyLineBreak(above, line, right);
  const indent = (line.x0 - above.x0) / size;

  const sizeChange = Math.abs(size / above.size - 1);
  const isWrapped = !followsEarlyBreak && !followsSentenceEnd && (isMidSentence || sizeChange < 0.12);
  // OCR font sizes are estimates, so they get a larger tolerance.
  if (
    sizeChange > (line.runs[0]!.confidence === undefined ? 0.08 : 0.2) &&
    !((line.style | above.style) & Style.mono) &&
    !isWrapped
  )
    return true;
  if (dotLeaderPattern.test(above.text) || (followsSentenceEnd && startsWithSuperscript(line))) return true;
  if (isListItem(text) || otherMarkerPattern.test(text)) {
    const first = group[0]!.text;
    const hasUnambiguousBullet = bulletPattern.test(text) && !/^[-–—]/.test(text);
    if (
      hasUnambiguousBullet ||
      followsSentenceEnd ||
      followsEarlyBreak ||
      indent < -0.5 ||
      ((isListItem(first) || otherMarkerPattern.test(first)) && group.length === 1)
    )
      return true;
  }
  if (
    (line.style ^ above.style) & Style.bold &&
    !isMidSentence &&
    (followsEarlyBreak || followsSentenceEnd || (group.length === 1 && above.style & Style.bold))
  )
    return true;
  if (size > 1.15 * body.size && group.length < 3 && !followsSentenceEnd)
    return sectionNumberPattern.test(text) || (followsEarlyBreak && getWidth(above) < 6 * size);
  if (followsEarlyBreak) {
    const isNearlyFull = right - above.x1 < 0.3 * (right - above.x0);
    const isCentered = Math.abs(line.x0 + line.x1 - above.x0 - above.x1) < size && Math.abs(indent) > 0.5;
    if (followsSentenceEnd || !(isNearlyFull || (isMidSentence && isCentered))) return true;
  }
  const isTerm = line.runs[0]!.style & (Style.bold | Style.mono) && splitIntoCells(line).length > 1;
  if (followsSentenceEnd && isTerm && splitIntoCells(group[0]!).length > 1) return true;
  if (isMidSentence) return indent < -0.7 && hasHangingIndent(line, above);
  if (group.length === 1) return indent < -4 && followsSentenceEnd;
  if (indent > 0.7) return followsSentenceEnd;
  return indent < -0.7 && (followsSentenceEnd || hasHangingIndent(line, above));
}

/** Returns whether `line` starts with a term whose definition is aligned with the start of `above`. */
function hasHangingIndent(line: Line, above: Line): boolean {
  return line.runs.some(
    (run, index) =>
      index > 0 && Math.abs(run.x0 - above.x0) < 0.5 && computeGap(line.runs[index - 1]!, run) > 0.4 * line.size,
  );
}

function isListItem(text: string): boolean {
  return bulletPattern.test(text) || itemNumberPattern.test(text);
}

function classifyBlock(lines: Line[], body: BodyText): BlockKind {
  const text = lines.map((line) => line.text).join(' ');
  if (captionPattern.test(text)) return 'caption';
  if (isHeading(lines, text, body)) return 'section_header';
  if (isListItem(text)) return 'list_item';
  return computeFraction(lines, (line) => line.style & Style.math) > 0.5 && !/\p{L}{4} \p{L}{3}/u.test(text)
    ? 'formula'
    : 'paragraph';
}

function isHeading(lines: Line[], text: string, body: BodyText): boolean {
  if (
    lines.length > 3 ||
    text.length > 200 ||
    !/\p{L}{2}/u.test(text) ||
    dotLeaderPattern.test(text) ||
    bulletPattern.test(text)
  )
    return false;
  const last = lines.at(-1)!;
  const cells = splitIntoCells(last);
  // Reject table-of-contents entries, which have a page number far to the right.
  if (cells.length > 2 || (cells.length === 2 && cells[0]!.at(-1)!.x1 < cells[1]![0]!.x0 - 3 * last.size)) return false;
  const sizeRatio = lines[0]!.size / body.size;
  const isBold = !body.bold && lines.every((line) => line.style & Style.bold);
  if (/[.,;。]$/.test(text) && !(sizeRatio > 1.15 && isBold)) return false;
  if (sizeRatio > (isBold ? 1.08 : 1.17)) return true;
  if (lines.length > 2 || text.length > 100 || sizeRatio < 0.85 || text.endsWith(':')) return false;
  if (isBold) return /^[^\p{Ll}\W]|^[^\0-\x7f]/u.test(text);
  return (
    lines.length === 1 &&
    /^(?:(?:[IVX]+|\d+)\.? [A-Z][A-Z ,&-]{4,}$|\d+(?:\.\d+)+\.? \p{Lu}\p{L}{2}\D{0,55}$)/u.test(text)
  );
}
