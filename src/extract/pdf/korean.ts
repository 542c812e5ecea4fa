import { computeFraction, FrequencyCounter } from './geometry.ts';
import type { Block, Run } from './model.ts';
import { hangulPattern } from './patterns.ts';

/** Particles and verb endings that are never a word of their own. */
const boundSuffixPattern =
  /^(?:[는을를의에로며다고게은]|에[서게는도]|으[로며면]|이[다며고]|습?니다|[했였었았]다|[하되][는며고여었였]다?)(?![가-힣])/;
/** Particles and verb endings that nearly always end a word. */
const wordEndPattern = /[가-힣](?:[은는을를의에와과고며로이가도할된한게면]|에서)$/;

/** Decides whether a Korean line ends between words. Korean separates words with spaces, but may wrap at any syllable. */
export class KoreanSpacing {
  readonly #blocks: Block[];
  /** Per pair of syllables, the occurrences within a word minus those across a space. */
  readonly #pairScores = new FrequencyCounter<string>();
  #wrapMode: 'explicit_spaces' | 'syllables' | 'words' | undefined;

  constructor(blocks: Block[]) {
    this.#blocks = blocks;
  }

  /** Returns whether a word is split between `before`, which ends a line, and `after`, which starts the next. */
  isWordSplit(before: Run, after: Run): boolean {
    if (!isHangulBreak(before, after)) return false;
    this.#wrapMode ??= this.#detectWrapMode();
    if (this.#wrapMode === 'words' || after.followsSpaceCharacter) return false;
    if (this.#wrapMode === 'explicit_spaces') return true;
    const score = this.#scoreBreak(before, after);
    return score ? score > 0 : !wordEndPattern.test(before.text);
  }

  /** Returns a positive number if there is evidence for a split word, a negative one for a space, and otherwise 0. */
  #scoreBreak(before: Run, after: Run): number {
    if (boundSuffixPattern.test(after.text)) return 1;
    return this.#pairScores.get(before.text.at(-1)! + after.text[0]) ?? 0;
  }

  /** Word processors keep the space at the end of a line. Browsers and TeX drop it, and some wrap only between words. */
  #detectWrapMode(): 'explicit_spaces' | 'syllables' | 'words' {
    const breaks: [Run, Run][] = [];
    for (const { kind, lines } of this.#blocks) {
      for (const [index, { text, runs }] of lines.entries()) {
        for (const [, first, space, second] of text.matchAll(/([가-힣])(?=( ?)([가-힣]))/g))
          this.#pairScores.add(first! + second, space ? -1 : 1);
        const before = lines[index - 1]?.runs.at(-1);
        if (kind !== 'table' && before && isHangulBreak(before, runs[0]!)) breaks.push([before, runs[0]!]);
      }
    }
    if (computeFraction(breaks, ([, after]) => after.followsSpaceCharacter) > 0.15) return 'explicit_spaces';
    return computeFraction(breaks, ([before, after]) => this.#scoreBreak(before, after) > 0) > 0.1
      ? 'syllables'
      : 'words';
  }
}

const isHangulBreak = (before: Run, after: Run): boolean =>
  hangulPattern.test(after.text[0]!) && hangulPattern.test(before.text.at(-1) ?? '');
