import { FrequencyCounter, getWidth } from './geometry.ts';
import { type BodyText, type RawPage, type Run, Style } from './model.ts';
import { lowercaseStartPattern, sentenceEndPattern, unspacedScriptPattern } from './patterns.ts';

export function measureBodyText(pages: RawPage[]): BodyText {
  const sizes = new FrequencyCounter<number>();
  const leadings = new FrequencyCounter<number>();
  let boldWeight = 0;
  let totalWeight = 0;
  for (const { layers } of pages) {
    let previous: Run | undefined;
    for (const run of layers[0]?.runs ?? []) {
      const weight = run.text.length * (run.style & Style.mono ? 1 : 10);
      sizes.add(Math.round(run.size * 10), weight);
      totalWeight += weight;
      if (run.style & Style.bold) boldWeight += weight;
      const lineSpacing =
        previous?.size === run.size && run.x0 < previous.x0 + getWidth(previous)
          ? (run.baseline - previous.baseline) / run.size
          : 0;
      if (lineSpacing > 0.9 && lineSpacing < 2.8) {
        // A wrapped sentence is reliable evidence of the leading; other line pairs may be separate paragraphs.
        const continuesSentence =
          (lowercaseStartPattern.test(run.text) || unspacedScriptPattern.test(run.text[0]!)) &&
          !sentenceEndPattern.test(previous!.text);
        if (continuesSentence || lineSpacing < 1.6)
          leadings.add(Math.round(lineSpacing * 20) / 20, continuesSentence ? 10 : 1);
      }
      previous = run;
    }
  }
  return {
    size: (sizes.getMostFrequent() ?? 100) / 10,
    leading: leadings.getMostFrequent() ?? 1.25,
    bold: boldWeight > totalWeight / 2,
  };
}

/** Clears `Style.mono` if at least 90% of the text is monospace and under 1% is code symbols: such text is not code. */
export function clearMonospaceIfTypewritten(pages: RawPage[]): void {
  let monoLength = 0;
  let totalLength = 0;
  const layers = pages.map((page) => page.layers[0]?.runs ?? []);
  for (const runs of layers) {
    for (const run of runs) {
      totalLength += run.text.length;
      if (run.style & Style.mono) monoLength += run.text.length;
    }
  }
  if (monoLength < 0.9 * totalLength) return;
  const runs = layers.flat();
  const symbolCount = runs.reduce((sum, run) => sum + (run.text.match(/[{}=;<>_|]/g)?.length ?? 0), 0);
  if (symbolCount < 0.01 * totalLength) for (const run of runs) run.style &= ~Style.mono;
}
