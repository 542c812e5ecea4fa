import type { DocumentIndex } from '../html/document-index.ts';
import { getRawText } from '../html/tree.ts';
import type { ContentSummary } from './content-summary.ts';

const stateAssignmentPattern = /^\s*(?:window\.|self\.|(?:var|let|const) )[\w$]+\s*=\s*[[{]/;
const maxScannedChars = 500_000;
/** Shorter strings are interface messages, or the teasers of other pages. */
const minBodyChars = 300;

/** Returns whether the page's hydration data has a body text that the HTML lacks and that is longer than its prose. */
export function hasUnrenderedBody({ scripts }: DocumentIndex, { text, proseSize }: ContentSummary): boolean {
  const visibleWords = new Set(text.match(/\p{L}{4,}/gu));
  return scripts.some((script) => {
    const source = getRawText(script).slice(0, maxScannedChars);
    if (script.attrs.type !== 'application/json' && !stateAssignmentPattern.test(source)) return false;
    let missingChars = 0;
    for (const literal of source.replaceAll(/\\u003[ce]|\\./gi, decodeEscape).split('"')) {
      if (literal.length < minBodyChars / 3) continue;
      const prose = literal.replaceAll(/<[^<>]*>/g, ' ');
      const words = prose.match(/\p{L}{4,}/gu) ?? [];
      const isProse =
        /\p{L}[.!?](?:\s|$)|。/u.test(prose) && !/[{}=]/.test(prose) && words.join('').length > prose.length / 2;
      if (isProse && words.filter((word) => !visibleWords.has(word)).length > words.length / 2)
        missingChars += prose.length;
    }
    return missingChars > Math.max(minBodyChars, proseSize * 1.5);
  });
}

function decodeEscape(escape: string): string {
  if (escape.length === 2) return ' ';
  return /c$/i.test(escape) ? '<' : '>';
}
