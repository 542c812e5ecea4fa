import { computeBoundingBox, containsCenter } from './geometry.ts';
import { groupIntoLines } from './lines.ts';
import { type Block, type BodyText, createBlock, type RawPage, type Run, Style } from './model.ts';

const minWatermarkSize = 24;
/** A page with more runs of that size is a poster or a slide. */
const maxLargeRuns = 200;
const stampPattern =
  /^(?:draft|confidential|sample|specimen|copy|void|preliminary|do not (?:copy|distribute)|entwurf|vertraulich|brouillon|confidentiel|borrador|confidencial)$/i;

/**
 * Removes the watermarks from `page`, and returns them as header blocks. A watermark has at least twice the size of the
 * body text, and is diagonal, lies across other lines of text or is a stamp such as "DRAFT".
 */
export function removeWatermarks(page: RawPage, body: BodyText): Block[] {
  const minSize = Math.max(minWatermarkSize, 2 * body.size);
  const isBodyRun = (run: Run): boolean => run.size < minSize && !(run.style & Style.diagonal);
  if (!page.layers.some((layer) => layer.runs.some(isBodyRun))) return [];
  const blocks = page.layers.flatMap((layer) => {
    const largeRuns = layer.runs.filter((run) => run.size >= minSize && run.confidence === undefined);
    if (!largeRuns.length || largeRuns.length > maxLargeRuns) return [];
    const liesAcrossText = (run: Run): boolean => {
      const glyphBox = { ...run, y0: run.baseline - 0.6 * run.size, y1: run.baseline };
      const coveredRuns = layer.runs.filter(
        (other) => other.size < run.size / 2 && other.text.length > 20 && containsCenter(glyphBox, other),
      );
      return run.text.length > 2 && coveredRuns.length > 1;
    };
    const watermarkRuns = new Set(
      largeRuns.filter((run) => run.style & Style.diagonal || isStamp(run, largeRuns) || liesAcrossText(run)),
    );
    layer.runs = layer.runs.filter((run) => !watermarkRuns.has(run));
    const lines = groupIntoLines([...watermarkRuns]);
    return lines.length
      ? { ...createBlock('page_header', lines, computeBoundingBox(lines)), rotation: layer.rotation }
      : [];
  });
  // The main layer stays, because the page's rules and figures are in its coordinates.
  if (blocks.length) page.layers = page.layers.filter((layer, index) => !index || layer.runs.length);
  return blocks;
}

/** Returns whether `run` is a stamp that stands alone, rather than a word of a title. */
function isStamp(run: Run, largeRuns: Run[]): boolean {
  return (
    run.size >= 1.5 * minWatermarkSize &&
    stampPattern.test(run.text) &&
    !largeRuns.some((other) => other !== run && other.size === run.size && other.text !== run.text)
  );
}
