import { execFileSync } from 'node:child_process';

/** Returns the text of each page of `file`, extracted by Poppler. */
export function runPdftotext(file, ...options) {
  const text = execFileSync('pdftotext', [...options.map(String), file, '-'], {
    encoding: 'utf8',
    maxBuffer: 2 ** 28,
    stdio: 'pipe',
  });
  return text.split('\f').slice(0, -1);
}

/** Splits `text` into lowercase sequences of letters and digits. Each Chinese or Japanese character is one word. */
export function tokenizeWords(text) {
  return (
    text
      .normalize('NFKC')
      .toLowerCase()
      .match(/[\u3040-\u9fff]|[[\p{L}\p{N}]--[\u3040-\u9fff]]+/gv) ?? []
  );
}

export function computeWordF1(actual, expected) {
  const actualWords = tokenizeWords(actual);
  const expectedWords = tokenizeWords(expected);
  const unmatchedCounts = new Map();
  for (const word of expectedWords) unmatchedCounts.set(word, (unmatchedCounts.get(word) ?? 0) + 1);
  let matchCount = 0;
  for (const word of actualWords) {
    if (!unmatchedCounts.get(word)) continue;
    unmatchedCounts.set(word, unmatchedCounts.get(word) - 1);
    matchCount++;
  }
  return (2 * matchCount) / (actualWords.length + expectedWords.length);
}
