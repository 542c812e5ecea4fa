import type { Run } from '../pdf/model.ts';
import type { OcrLine, OcrParagraph } from './tesseract.ts';

const unspacedScriptPattern = /[\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}\p{sc=Thai}\u3000-\u303f\uff00-\uffef]/u;

/** Converts recognized words to the runs of a PDF text layer. `scale` is in pixels per point. */
export function buildRuns(paragraphs: OcrParagraph[], scale: number): Run[] {
  const runs: Run[] = [];
  for (const { lines } of paragraphs) {
    // Use the paragraph's median row height, because a line's height depends on which letters it contains.
    const heights = lines.map((line) => line.rowAttributes.rowHeight).sort((a, b) => a - b);
    for (const line of lines) addWords(runs, line, heights[heights.length >> 1]!, scale);
  }
  normalizeFontSizes(runs);
  return runs;
}

function addWords(runs: Run[], { words, baseline: { y0, y1 } }: OcrLine, height: number, scale: number): void {
  const size = height / scale / 0.92;
  const baseline = (y0 + y1) / 2 / scale;
  for (const { text, bbox, confidence } of words) {
    // An isolated `|` that is taller than the row is a table rule.
    if (!text.trim() || (text === '|' && bbox.y1 - bbox.y0 > height)) continue;
    const last = runs.at(-1);
    // Tesseract splits scripts without spaces into words, with unreliable boxes. Only a wide gap separates them.
    if (
      last?.baseline === baseline &&
      bbox.x0 / scale - last.x1 < 2 * size &&
      (unspacedScriptPattern.test(last.text.at(-1)!) || unspacedScriptPattern.test(text[0]!))
    ) {
      last.text += text;
      last.x1 = Math.max(last.x1, bbox.x1 / scale);
      continue;
    }
    // Enforce a gap of 0.2 em: word boxes are tight, so adjacent words can appear to touch.
    const x0 = Math.max(bbox.x0 / scale, last?.baseline === baseline ? last.x1 + 0.2 * size : 0);
    const box = { x0, y0: baseline - 0.8 * size, x1: Math.max(x0, bbox.x1 / scale), y1: baseline + 0.2 * size };
    runs.push({
      ...box,
      text,
      baseline,
      size,
      style: 0,
      order: runs.length,
      hasLeadingSpace: true,
      link: undefined,
      confidence: confidence / 100,
    });
  }
}

/**
 * Snaps sizes within 22% of the median to the median, because layout analysis treats a size change as a block boundary.
 */
function normalizeFontSizes(runs: Run[]): void {
  const medianSize = runs.map((run) => run.size).sort((a, b) => a - b)[runs.length >> 1]!;
  for (const run of runs) run.size = Math.round(Math.abs(run.size / medianSize - 1) < 0.22 ? medianSize : run.size);
}
