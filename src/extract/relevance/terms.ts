import { stemmer } from 'stemmer';

/** English stop words, plus words that are common in instructions but unrelated to their topic. */
const stopWords = new Set(
  `a about all also an and any are as at avoid be but by can could crawl did do docs documentation does don everything
  except exclude explain fetch find for from get give has have how i if ignore in info information into is it its just
  learn let like look looking may me mention my need no not of on only or our out own page pages please read related
  s should show site skip so some such t tell than that the their them then there these they this those to up us want
  was way we were what when where which who why will with would you your`.split(/\s+/),
);
const clauseSeparator = /[,;:!?\n]|\.(?:\s|$)|\b(?=(?:but|except)\b)/i;
const negationPattern = /^\s*(?:(?:but|and|please)\s+)?(?:no|not|skip|ignore|exclude|except|avoid|don['’]t|do not)\b/i;
const unsegmentedScript = /[\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}\p{sc=Hangul}\p{sc=Thai}]/u;
const maxTerms = 64;
const maxWordLength = 40;

/** Match strength of a word that starts or ends with a term (`createindex` for `index`), or is a prefix of it. */
const partialMatchStrength = 0.6;

/** Splits `text` into lowercase words without diacritics. Scripts without word separators yield character bigrams. */
function tokenizeText(text: string): string[] {
  const lowercaseText = text.toLowerCase();
  if (!/[^\0-\x7f]/.test(lowercaseText)) return lowercaseText.match(/\d+(?:\.\d+)+|[a-z]+|\d+/g) ?? [];
  const unaccentedText = lowercaseText.normalize('NFKD').replace(/[\u0300-\u036f]/g, '');
  return (unaccentedText.normalize().match(/\d+(?:\.\d+)+|[\p{L}\p{M}]+|\d+/gu) ?? []).flatMap((word) =>
    word.length > 2 && unsegmentedScript.test(word)
      ? Array.from({ length: word.length - 1 }, (_, index) => word.slice(index, index + 2))
      : word,
  );
}

/** Returns the lowercase identifiers in `text`: names joined by `_` or `.`, such as `wal_writer_delay` and `str.zfill`. */
function findIdentifiers(text: string): string[] {
  return (text.match(/\w+(?:\.\w+)*/g) ?? [])
    .filter((name) => /[a-z]_|_[a-z]|[a-z]{2}\.[a-z]{2}/i.test(name))
    .map((name) => name.toLowerCase());
}

export interface Term {
  /** For an identifier, the whole name. */
  stem: string;
  /** An identifier matches only whole, or as the last part of a dotted name. Its words are terms too. */
  isIdentifier?: boolean;
  /** False for a term in a negated clause, such as "but not the blog". */
  isPositive: boolean;
}

export function extractTerms(instructions: string): Term[] {
  const terms = new Map<string, Term>();
  for (const clause of instructions.split(clauseSeparator)) {
    const isPositive = !negationPattern.test(clause);
    // An uppercase word is a name, such as the command `EXPLAIN`, and never a stop word.
    const uppercaseWords = new Set(clause.match(/\b[A-Z]{2,}\b/g)?.map((word) => word.toLowerCase()));
    for (const name of findIdentifiers(clause)) terms.set(name, { stem: name, isIdentifier: true, isPositive });
    for (const word of tokenizeText(clause)) {
      const stem = stemmer(word);
      if ((uppercaseWords.has(word) || !stopWords.has(word)) && !terms.get(stem)?.isPositive)
        terms.set(stem, { stem, isPositive });
    }
  }
  return terms.values().take(maxTerms).toArray();
}

export interface TermMatches {
  /** For each term, the highest match strength of any word, from 0 to 1. */
  strengths: number[];
  /** For each term, the number of matching words. */
  counts: number[];
  /** For each term, whether it occurs directly after the previous term, ignoring stop words. */
  followsPrevious: boolean[];
  /** The number of words, excluding stop words. */
  wordCount: number;
}

/** Returns a function that matches `terms` in a text. Its word cache is unbounded, so create one per page. */
export function createTermMatcher(terms: Term[]): (text: string) => TermMatches {
  const matchCache = new Map<string, [termIndex: number, strength: number][]>();
  const matchWord = (word: string): [number, number][] => {
    if (word.length > maxWordLength) return [];
    const wordStem = stemmer(word);
    return terms.flatMap(({ stem, isIdentifier }, index): [number, number][] => {
      if (isIdentifier) return [];
      if (stem === wordStem) return [[index, 1]];
      const hasStemAffix = stem.length >= 4 && (wordStem.startsWith(stem) || wordStem.endsWith(stem));
      return hasStemAffix || (word.length >= 4 && stem.startsWith(word)) ? [[index, partialMatchStrength]] : [];
    });
  };
  const identifierTerms = [...terms.entries()].filter(([, { isIdentifier }]) => isIdentifier);
  const createMatches = (): TermMatches => ({
    strengths: terms.map(() => 0),
    counts: terms.map(() => 0),
    followsPrevious: terms.map(() => false),
    wordCount: 0,
  });
  // Most texts match no term. They share these arrays, so their memory does not grow with the number of terms.
  const emptyMatches = createMatches();
  return (text) => {
    const matches = createMatches();
    const lastPositions = terms.map(() => -Infinity);
    for (const word of tokenizeText(text)) {
      if (!stopWords.has(word)) matches.wordCount++;
      for (const [index, strength] of matchCache.getOrInsertComputed(word, matchWord)) {
        matches.strengths[index] = Math.max(matches.strengths[index]!, strength);
        matches.counts[index]!++;
        if (lastPositions[index - 1] === matches.wordCount - 1) matches.followsPrevious[index] = true;
        lastPositions[index] = matches.wordCount;
      }
    }
    for (const name of identifierTerms.length > 0 ? findIdentifiers(text) : []) {
      for (const [index, { stem }] of identifierTerms) {
        if (name !== stem && !name.endsWith(`.${stem}`)) continue;
        matches.strengths[index] = 1;
        matches.counts[index]!++;
      }
    }
    return matches.counts.some(Boolean) ? matches : { ...emptyMatches, wordCount: matches.wordCount };
  };
}
