/** Words are compared by this many leading letters, which merges most inflected forms. */
const stemLength = 7;
const firstCjkCode = 0x3040;

/** The lowercase form of each letter below U+0600, or 0 for any other character. */
const lowerCaseCodes = Uint16Array.from({ length: 0x600 }, (_, code) => {
  const character = String.fromCharCode(code);
  return /[\p{L}©]/u.test(character) ? character.toLowerCase().charCodeAt(0) : 0;
});

/** Combines two hashes or character codes. The result has 30 bits, so V8 stores it without allocation. */
export function combineHashes(hash: number, value: number): number {
  return (Math.imul(hash ^ (hash >>> 15), 0x2c1b3c6d) + value) & 0x3fffffff;
}

/**
 * Appends to `hashes` a case-insensitive hash of each word's stem, and of each character pair of CJK text, until it
 * has `maxCount` entries. A change from lowercase to uppercase starts a word, as in the class name `shareBar`.
 */
export function appendWordHashes(text: string, hashes: number[], maxCount: number): number[] {
  let hash = 0;
  let letterCount = 0;
  let previousCode = 0;
  for (let index = 0; index < text.length && hashes.length < maxCount; index++) {
    const code = text.charCodeAt(index);
    let letterCode = 0;
    if (code < 0x600) letterCode = lowerCaseCodes[code] as number;
    else if (code < 0x2000) letterCode = code;
    const startsWord = code <= 90 && previousCode >= 97 && previousCode <= 122;
    if (letterCount > 0 && (letterCode === 0 || startsWord)) {
      hashes.push(hash);
      hash = 0;
      letterCount = 0;
    }
    if (letterCode !== 0) {
      if (letterCount < stemLength) hash = combineHashes(hash, letterCode);
      letterCount++;
    } else if (code >= firstCjkCode && code < 0xd800 && previousCode >= firstCjkCode)
      hashes.push(combineHashes(previousCode, code));
    previousCode = code;
  }
  if (letterCount > 0) hashes.push(hash);
  return hashes;
}

export function hashWords(text: string, maxCount = 100): number[] {
  return appendWordHashes(text, [], maxCount);
}

/** Maps the hash of each word in `groups` to a mask with the bit of each group that contains it. */
export function createGroupBitMap(groups: string[]): Map<number, number> {
  const bitsByHash = new Map<number, number>();
  groups.forEach((words, bit) => {
    for (const hash of hashWords(words, Infinity)) bitsByHash.set(hash, (bitsByHash.get(hash) ?? 0) | (1 << bit));
  });
  return bitsByHash;
}
