import type { PdfPageBlocks } from '../../core/pdf-content.ts';

/**
 * Inserts a marker before the first block of each page that starts a new Markdown block, so that a sentence, list or
 * table that continues from the previous page is not split. Returns `pages` with each `markdownSpan` shifted to match.
 */
export function insertPageMarkers(
  markdown: string,
  pages: PdfPageBlocks[],
): { markdown: string; blocks: PdfPageBlocks[] } {
  const markers: { offset: number; cumulativeShift: number }[] = [];
  let output = '';
  let copiedLength = 0;
  for (const { pageNumber, items } of pages.slice(1)) {
    const offset = items
      .map(({ markdownSpan }) => markdownSpan?.[0] ?? 0)
      .find((start) => start > copiedLength && markdown.startsWith('\n\n', start - 2));
    if (offset === undefined) continue;
    output += `${markdown.slice(copiedLength, offset)}---\n\n<!-- page ${pageNumber} -->\n\n`;
    copiedLength = offset;
    markers.push({ offset, cumulativeShift: output.length - offset });
  }

  // Blocks are almost sorted by offset, so each search resumes at the previous `markerIndex`.
  let markerIndex = 0;
  const shiftSpan = ([start, end]: [number, number]): [number, number] => {
    while (markerIndex < markers.length && markers[markerIndex]!.offset <= start) markerIndex++;
    while (markerIndex > 0 && markers[markerIndex - 1]!.offset > start) markerIndex--;
    const shift = markers[markerIndex - 1]?.cumulativeShift ?? 0;
    return [start + shift, end + shift];
  };
  const blocks = pages.map((page) => ({
    ...page,
    items: page.items.map((item) => ({ ...item, markdownSpan: item.markdownSpan && shiftSpan(item.markdownSpan) })),
  }));
  return { markdown: output + markdown.slice(copiedLength), blocks };
}
