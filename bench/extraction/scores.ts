import { countOverlap, type Sample, tokenizeWords } from './corpus.ts';

/** The words (WCXB) or snippets (multilingual set) that an extractor returned, that are expected, and that are both. */
export interface MatchCounts {
  actualCount: number;
  expectedCount: number;
  matchedCount: number;
}

export interface Score {
  f1: number;
  precision: number;
  recall: number;
}

export const normalizeWhitespace = (text: string): string => text.replace(/\s+/g, ' ').trim();

/** Compares the plain text that an extractor returned with the ground truth of `sample`. */
export function countMatches(text: string, { reference, snippets }: Sample): MatchCounts {
  if (snippets) {
    const normalizedText = normalizeWhitespace(text);
    const countSnippets = (candidates: string[]): number =>
      candidates.filter((snippet) => normalizedText.includes(normalizeWhitespace(snippet))).length;
    const matchedCount = countSnippets(snippets.expected);
    const actualCount = matchedCount + countSnippets(snippets.forbidden);
    return { actualCount, expectedCount: snippets.expected.length, matchedCount };
  }
  const actualWords = tokenizeWords(text);
  const expectedWords = tokenizeWords(reference);
  const matchedCount = countOverlap(actualWords, expectedWords);
  return { actualCount: actualWords.length, expectedCount: expectedWords.length, matchedCount };
}

function computeScore({ actualCount, expectedCount, matchedCount }: MatchCounts): Score {
  if (actualCount + expectedCount === 0) return { f1: 1, precision: 1, recall: 1 };
  return {
    f1: (2 * matchedCount) / (actualCount + expectedCount),
    precision: matchedCount / (actualCount || 1),
    recall: matchedCount / (expectedCount || 1),
  };
}

/**
 * Returns the score of each page type, and of all WCXB pages. As their authors define them, WCXB's score is the mean
 * over pages, and the multilingual set's is computed from the total counts.
 */
export function computeScoresByType(
  results: { type: string; counts: MatchCounts }[],
): Map<string, Score & { pageCount: number }> {
  const groups = [...Map.groupBy(results, ({ type }) => type)].toSorted(
    ([, left], [, right]) => right.length - left.length,
  );
  groups.push(['all WCXB', results.filter(({ type }) => type !== 'multilingual')]);
  const scoresByType = new Map<string, Score & { pageCount: number }>();
  for (const [type, group] of groups) {
    if (group.length === 0) continue;
    const sumCounts = (key: keyof MatchCounts): number => group.reduce((sum, { counts }) => sum + counts[key], 0);
    const computeMean = (key: keyof Score): number =>
      group.reduce((sum, { counts }) => sum + computeScore(counts)[key], 0) / group.length;
    const score =
      type === 'multilingual'
        ? computeScore({
            actualCount: sumCounts('actualCount'),
            expectedCount: sumCounts('expectedCount'),
            matchedCount: sumCounts('matchedCount'),
          })
        : { f1: computeMean('f1'), precision: computeMean('precision'), recall: computeMean('recall') };
    scoresByType.set(type, { ...score, pageCount: group.length });
  }
  return scoresByType;
}

export function formatScore({ f1, precision, recall }: Score): string {
  return `${f1.toFixed(3)} (${precision.toFixed(3)}, ${recall.toFixed(3)})`;
}
