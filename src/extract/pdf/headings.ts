import type { Block } from './model.ts';
import { sectionNumberPattern } from './patterns.ts';

const getRoundedFontSize = (block: Block): number => Math.round(block.lines[0]!.size * 2) / 2;

/** Returns the depth of a heading's section number: 0 for "3", 2 for "3.1.4", undefined without a number. */
function getSectionDepth(block: Block): number | undefined {
  const parts = sectionNumberPattern.exec(block.lines[0]!.text)?.[1];
  return parts === undefined ? undefined : parts.split('.').length - 1;
}

/** Selects the title, and assigns levels to the other headings by font size and, within a size, by section depth. */
export function assignHeadingLevels(pages: Block[][]): void {
  const isHeading = (block: Block): boolean => block.kind === 'section_header';
  const headings = pages.flat().filter(isHeading);
  const firstPageHeadings = pages.find((blocks) => blocks.some((block) => block.lines.length))?.filter(isHeading) ?? [];
  const [largest, second] = firstPageHeadings.toSorted((a, b) => getRoundedFontSize(b) - getRoundedFontSize(a));
  const hasSimilarSize = (other: Block): boolean =>
    other !== largest && getRoundedFontSize(other) > 0.93 * getRoundedFontSize(largest!);
  if (
    largest &&
    !getSectionDepth(largest) &&
    !(second && hasSimilarSize(second)) &&
    (getSectionDepth(largest) === undefined || !headings.some(hasSimilarSize))
  ) {
    Object.assign(largest, { kind: 'title', level: 1 });
  }

  const groupsBySize = [...Map.groupBy(headings.filter(isHeading), getRoundedFontSize)].sort(([a], [b]) => b - a);
  let level = 2;
  for (const [, group] of groupsBySize) {
    const depths = [...new Set(group.map(getSectionDepth))]
      .filter((depth) => depth !== undefined)
      .sort((a, b) => a - b);
    if (depths[0]) level = Math.min(level, depths[0] + 2);
    for (const block of group) block.level = Math.min(6, level + Math.max(0, depths.indexOf(getSectionDepth(block)!)));
    // Font sizes used only on the cover page, such as for the author, do not consume a heading level.
    const isCoverOnly = pages.length > 2 && !depths.length && group.every((block) => firstPageHeadings.includes(block));
    if (!isCoverOnly && (group.length > 1 || headings.length < 20)) level += Math.max(1, depths.length);
  }
}
