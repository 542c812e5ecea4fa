import { FrequencyCounter } from './geometry.ts';
import type { Block } from './model.ts';

/** Distinguishes end-of-line hyphenation from compound words, by word frequencies in the rest of the document. */
export class Dehyphenator {
  readonly #blocks: Block[];
  #wordCounts: FrequencyCounter<number> | undefined;

  constructor(blocks: Block[]) {
    this.#blocks = blocks;
  }

  /** Returns whether the hyphen that ends the line `before` is part of the word. `after` is the next line. */
  shouldKeepHyphen(before: string, after: string): boolean {
    const head = /(-?)(\p{L}+)-$/u.exec(before.slice(-60));
    const tail = /^\p{L}+/u.exec(after)?.[0];
    if (!head || !tail) return true;
    const first = head[2]!;
    const second = tail;
    const joinedCount = this.#getFrequency(first + second);
    const compoundCount = this.#getFrequency(`${first}-${second}`);
    if (joinedCount || compoundCount) return compoundCount > joinedCount;
    const capitalFollows = /^\p{Lu}/u.test(tail) && /\p{Ll}-$/u.test(head[0]);
    if (head[1] || capitalFollows || first.length < 2 || after[tail.length] === '-') return true;
    return second.length > 3 && this.#getFrequency(first) > 0 && this.#getFrequency(second) > 0;
  }

  #getFrequency(word: string): number {
    let frequency = 0;
    hashWords(word, (hash) => {
      this.#wordCounts ??= this.#countWords();
      frequency = this.#wordCounts.get(hash) ?? 0;
    });
    return frequency;
  }

  #countWords(): FrequencyCounter<number> {
    const wordCounts = new FrequencyCounter<number>();
    // Skip the first word after an end-of-line hyphen: it may be a fragment.
    let followsHyphen = false;
    const addWord = (hash: number): void => {
      if (!followsHyphen) wordCounts.add(hash);
      followsHyphen = false;
    };
    for (const { kind, lines } of this.#blocks) {
      if (kind !== 'paragraph' && kind !== 'list_item') continue;
      for (const { text } of lines) {
        hashWords(text, addWord);
        followsHyphen = text.endsWith('-');
      }
    }
    return wordCounts;
  }
}

/**
 * Calls `onWord` with a case-insensitive hash of each word in `text`. Allocating a string per word is several times
 * slower.
 */
function hashWords(text: string, onWord: (hash: number) => void): void {
  let hash = 0;
  for (let index = 0; index <= text.length; index++) {
    const code = index < text.length ? text.charCodeAt(index) : 0;
    const lowercaseCode = code | 32;
    const isWordCharacter =
      (lowercaseCode >= 97 && lowercaseCode <= 122) || (code >= 0xc0 && code < 0x530) || (code === 45 && hash !== 0);
    if (isWordCharacter) hash = (Math.imul(hash, 1_000_003) + lowercaseCode) & 0x3fffffff;
    else if (hash) {
      onWord(hash);
      hash = 0;
    }
  }
}
