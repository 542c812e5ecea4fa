import { unescape } from 'node:querystring';
import type { Content } from '../../core/content.ts';
import { maxRank } from '../../store/jobs.ts';
import { type TermMatches, type Term, createTermMatcher, extractTerms } from '../../extract/relevance/terms.ts';
import { getHashRoute } from '../../pipeline/url-key.ts';

/** One occurrence of a link. A URL can occur many times, for example once per fragment. */
export interface LinkOccurrence {
  text?: string;
  context?: string;
  otherOccurrences?: LinkOccurrence[];
}

export interface LinkCandidate {
  url: URL;
  occurrences: LinkOccurrence[];
}

/** Weight of a term match by the field in which it occurs. */
const fieldWeights = { text: 1, url: 0.8, context: 0.5 };
/** Weights of the components of a link's score. They sum to 1. */
const scoreWeights = { bestOccurrence: 0.5, allOccurrences: 0.2, parent: 0.05, indexPage: 0.23, depth: 0.02 };

/** Anchor text of index pages. They get a bonus because they link to URLs that are not yet discovered. */
const siteIndexPattern = /\b(?:contents|index|site ?map|all (?:\w+ )?\w+s|a-z)\b/i;
const sectionIndexPattern =
  /\b(?:reference|docs|documentation|guides?|manual|api|help|support|topics|categories|overview)\b/i;
const directoryIndexPattern = /\/(?:index\.\w+)?$/;

/** Ranks the links of a page by relevance to a crawl's `instructions`. It has no state between pages. */
export class LinkRanker {
  readonly #terms: Term[];

  constructor(instructions: string) {
    this.#terms = extractTerms(instructions);
  }

  /** Returns a rank for each candidate, from 1 (best) to `maxRank`. `parent` is undefined for sitemap URLs. */
  rankCandidates(candidates: LinkCandidate[], depth: number, parent?: Content): number[] {
    const matchTerms = createTermMatcher(this.#terms);
    const candidateMatches = candidates.map((candidate) => this.#matchCandidate(candidate, matchTerms));
    const termWeights = this.#computeTermWeights(candidateMatches.map(({ maxStrengths }) => maxStrengths));
    const totalWeight = termWeights.reduce((sum, weight) => sum + Math.max(weight, 0), 0) || 1;
    const computeScore = (strengths: number[]): number =>
      strengths.reduce((sum, strength, termIndex) => sum + strength * termWeights[termIndex]!, 0) / totalWeight;
    const parentScore = parent
      ? computeScore(computePageRelevance(matchTerms(parent.title ?? ''), matchTerms(parent.markdown.slice(0, 50_000))))
      : 0;

    return candidates.map((candidate, index) => {
      const { occurrenceStrengths, maxStrengths } = candidateMatches[index]!;
      const score =
        scoreWeights.bestOccurrence *
          occurrenceStrengths.reduce((best, strengths) => Math.max(best, computeScore(strengths)), -1) +
        scoreWeights.allOccurrences * computeScore(maxStrengths) +
        scoreWeights.parent * parentScore +
        (scoreWeights.indexPage * estimateIndexProbability(candidate) + scoreWeights.depth) / Math.max(depth, 1) ** 2;
      return Math.min(maxRank, 1 + Math.round(((1 - score) / 2) * maxRank));
    });
  }

  /** Returns the match strength of each term per link occurrence, and its maximum over all occurrences. */
  #matchCandidate(
    { url, occurrences }: LinkCandidate,
    matchTerms: (text: string) => TermMatches,
  ): { occurrenceStrengths: number[][]; maxStrengths: number[] } {
    const rawUrlStrengths = matchTerms(
      unescape(url.pathname.replace(/\.\w{2,5}$/, '') + url.search + getHashRoute(url)),
    ).strengths;
    const maxStrengths = rawUrlStrengths.map((strength) => strength * fieldWeights.url);
    const urlStrengths = [...maxStrengths];
    const occurrenceStrengths = [urlStrengths];
    for (const { text = '', context = '' } of occurrences.flatMap((link) => [link, ...(link.otherOccurrences ?? [])])) {
      const contextMatches = matchTerms(context);
      const textMatches = context === text ? contextMatches : matchTerms(text.slice(0, 300));
      const matchedTermCount = textMatches.counts.filter(Boolean).length;
      if (matchedTermCount === 0 && !contextMatches.counts.some(Boolean)) continue;
      // Anchor text that consists only of matching terms scores higher than long text that contains them.
      const densityFactor = 0.7 + 0.3 * Math.min(1, matchedTermCount / Math.max(textMatches.wordCount, 1));
      // In an index entry such as "split_part, <a>String Functions</a>", the context names what the link is about.
      const contextDensity =
        contextMatches.counts.filter(Boolean).length / Math.max(contextMatches.wordCount - textMatches.wordCount, 1);
      const contextWeight =
        fieldWeights.context + (fieldWeights.text - fieldWeights.context) * 0.8 * Math.min(1, contextDensity) ** 2;
      const strengths = urlStrengths.map((strength, termIndex) =>
        Math.max(
          strength,
          textMatches.strengths[termIndex]! * fieldWeights.text * densityFactor,
          contextMatches.strengths[termIndex]! * contextWeight,
        ),
      );
      for (const [termIndex, strength] of strengths.entries())
        maxStrengths[termIndex] = Math.max(maxStrengths[termIndex]!, strength);
      occurrenceStrengths.push(strengths);
    }
    return { occurrenceStrengths, maxStrengths };
  }

  /**
   * Weights each term by its inverse document frequency among the page's links. Negated terms get a negative weight.
   */
  #computeTermWeights(strengthsByLink: number[][]): number[] {
    return this.#terms.map(({ isPositive }, termIndex) => {
      const documentFrequency = strengthsByLink.filter((strengths) => strengths[termIndex]! > 0).length;
      const inverseDocumentFrequency = Math.log((strengthsByLink.length + 50) / (documentFrequency + 1));
      return isPositive ? inverseDocumentFrequency : -inverseDocumentFrequency;
    });
  }
}

/** Returns the relevance of a page to each term, from 0 to 1. */
function computePageRelevance(title: TermMatches, body: TermMatches): number[] {
  return title.strengths.map((titleStrength, termIndex) => {
    const count = body.counts[termIndex]!;
    return (titleStrength + count / (count + 1 + body.wordCount / 300)) / 2;
  });
}

function estimateIndexProbability({ url, occurrences }: LinkCandidate): number {
  const anchorText = occurrences[0]?.text ?? '';
  const isShort = anchorText.split(' ').length <= 4;
  if (isShort && siteIndexPattern.test(anchorText)) return 1;
  return (
    (isShort && sectionIndexPattern.test(anchorText) ? 0.3 : 0) + (directoryIndexPattern.test(url.pathname) ? 0.1 : 0)
  );
}
