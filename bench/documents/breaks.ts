import { readdirSync, readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { DomUtils, parseDocument } from 'htmlparser2';
import { runPdftotext, tokenizeWords } from './words.ts';

const extractLetters = (text) => tokenizeWords(text).join('').replaceAll(/\d/g, '');

/**
 * Returns the sentences of the HTML edition that start on one page of the PDF and end on the next. Sentences with a
 * link are excluded, because link text differs between the editions.
 */
function findPageBreakSentences({ pdf, html }) {
  const files = statSync(html).isFile()
    ? [html]
    : readdirSync(html)
        .filter((name) => name.endsWith('.html'))
        .map((name) => join(html, name));
  const pages = runPdftotext(pdf, '-raw').map(extractLetters);
  const documentText = pages.join(' ');
  const blockTagPattern = /<\/?(?:p|d[dlt]|li|h\d|pre|t[dh]|div|br|blockquote)\b/gi;
  return files
    .flatMap((file) =>
      DomUtils.textContent(
        parseDocument(
          readFileSync(file, 'utf8')
            .replace(/<pre[^]*?<\/pre>/gi, '¶')
            .replace(/<a [^>]*href="(?!#FOOT)/gi, '§$&')
            .replace(blockTagPattern, '¶$&'),
        ),
      ).split(/¶|(?<=[.?!:])\s+(?=[A-Z(])/),
    )
    .filter((sentence) => /[.?!:]\s*$/.test(sentence) && !sentence.includes('§'))
    .map(extractLetters)
    .filter((sentence) => sentence.length > 50 && !documentText.includes(sentence))
    .filter((sentence) => {
      const start = sentence.slice(0, 20);
      const end = sentence.slice(-20);
      return pages.some(
        (page, index) =>
          page.includes(start) &&
          !page.includes(end) &&
          pages[index + 1]?.slice(0, sentence.length + 100).includes(end),
      );
    });
}

/** Returns the last line of each column joined to the first line of the next, if the break is in mid-sentence. */
function findColumnBreakSentences({ pdf, columns }) {
  const crops = columns.map(([x, y, width, height]) =>
    runPdftotext(pdf, '-raw', '-x', x, '-y', y, '-W', width, '-H', height),
  );
  const texts = crops[0].flatMap((_, page) => crops.map((pages) => pages[page].trim().split('\n')));
  const isBodyText = (line) => line.length > 40 && !/[:/=]{2}|[;{]$|^Fig/.test(line);
  return texts
    .slice(1)
    .map((lines, index) => [texts[index].at(-1), lines.find(isBodyText) ?? ''])
    .filter(([last, first]) => isBodyText(last) && /[a-z,-]$/.test(last) && /^[a-z]/.test(first))
    .map((pair) => extractLetters(pair.join(' ')));
}

/**
 * Finds the sentences split by a page or column break, independently of Leafmill. Returns their count and those that no
 * single paragraph of `text` contains.
 */
export function checkBreaks(document, text) {
  let sentences = [];
  if (document.columns) sentences = findColumnBreakSentences(document);
  else if (document.html) sentences = findPageBreakSentences(document);
  const paragraphs = text.split('\n').map(extractLetters).join(' ');
  return {
    sentenceCount: sentences.length,
    unjoinedSentences: sentences.filter((sentence) => !paragraphs.includes(sentence)),
  };
}
