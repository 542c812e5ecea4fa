// Builds published Markdown manuals with five documentation generators, extracts each page with the default options,
// and compares the result with its source. Usage: npm run bench:doc-sites [-- GENERATOR...]   (needs Python)
// Built pages are cached in .cache/doc-sites. Delete that directory to rebuild with the latest generators.
import { cpSync, existsSync, mkdirSync, readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { parseHTML } from 'linkedom';
import MarkdownIt from 'markdown-it';
import { extract } from '../../src/index.ts';
import { siteBuilders } from './generators.ts';
import { loadSourcePages } from './sources.ts';

const cacheDirectory = join(import.meta.dirname, '../../.cache/doc-sites');
const maxWordLoss = 0.01;
const markdownParser = new MarkdownIt({ html: true });
const expectedFeatures = readFileSync(join(import.meta.dirname, 'features/expected.md'), 'utf8').trim();

/** Returns the code blocks, without indentation and blank lines, and the words that `markdown` displays. */
function parseMarkdown(markdown) {
  const { body } = parseHTML(`<html><body>${markdownParser.render(markdown)}</body></html>`).document;
  return {
    codeBlocks: [...body.querySelectorAll('pre')].map((pre) => pre.textContent.replaceAll(/\s+/g, ' ').trim()),
    words: body.textContent.toLowerCase().match(/[\p{L}\p{N}]+/gu) ?? [],
  };
}

const removeWhitespace = (text) => text.replaceAll(/\s/g, '');

function listCodeBlocks(document) {
  return [...document.querySelectorAll('pre')].map((pre) => removeWhitespace(pre.textContent));
}

/** Returns the multiset difference of `expected` and `actual`. */
function findMissing(expected, actual) {
  const remaining = Map.groupBy(actual, (item) => item);
  return expected.filter((item) => remaining.get(item)?.pop() === undefined);
}

const pages = loadSourcePages(join(cacheDirectory, 'sources'));
const generators = process.argv.length > 2 ? process.argv.slice(2) : Object.keys(siteBuilders);
const rows = {};
for (const generator of generators) {
  const getCachePath = (name) => join(cacheDirectory, generator, `${name}.html`);
  const pageNames = [...pages.keys(), 'features'];
  if (!pageNames.map(getCachePath).every(existsSync)) {
    const workspace = join(cacheDirectory, 'workspaces', generator.replace(' ', '-'));
    mkdirSync(workspace, { recursive: true });
    const getBuildPath = siteBuilders[generator](workspace, pages);
    for (const name of pageNames) cpSync(join(workspace, getBuildPath(name)), getCachePath(name));
    rmSync(workspace, { recursive: true });
  }
  const readPage = (name) => readFileSync(getCachePath(name), 'utf8');
  const extractPage = (name) => extract(readPage(name), { url: `https://manual.example/${name}` }).markdown;

  const row = { pages: pages.size, codeBlocks: 0, lostCodeBlocks: 0, pagesOverLimit: 0, maxWordLossPercent: 0 };
  for (const [name, source] of pages) {
    const expected = parseMarkdown(source);
    const actual = parseMarkdown(extractPage(name));
    // A generator may change a block: Starlight moves a file name comment to the title.
    const publishedCodeBlocks = new Set(listCodeBlocks(parseHTML(readPage(name)).document));
    const expectedCodeBlocks = expected.codeBlocks.filter((code) => publishedCodeBlocks.has(removeWhitespace(code)));
    const lostCodeBlocks = findMissing(expectedCodeBlocks, actual.codeBlocks);
    const lostWords = findMissing(expected.words, actual.words);
    const wordLoss = lostWords.length / expected.words.length;
    row.codeBlocks += expectedCodeBlocks.length;
    row.lostCodeBlocks += lostCodeBlocks.length;
    row.pagesOverLimit += Number(wordLoss > maxWordLoss);
    row.maxWordLossPercent = Math.max(row.maxWordLossPercent, Number((wordLoss * 100).toFixed(2)));
    for (const code of lostCodeBlocks) console.log(`${generator} ${name}: lost code: ${code.slice(0, 80)}`);
    if (wordLoss > maxWordLoss) console.log(`${generator} ${name}: lost words: ${lostWords.join(' ').slice(0, 200)}`);
  }
  // Starlight has no `warning` type.
  const features = extractPage('features').replace(
    generator === 'Starlight' ? '[!CAUTION]' : '[!WARNING]',
    '[!WARNING]',
  );
  if (features !== expectedFeatures) console.log(`${generator} differs from features/expected.md:\n${features}`);
  rows[generator] = { ...row, featuresMatch: features === expectedFeatures };
  if (row.lostCodeBlocks + row.pagesOverLimit > 0 || features !== expectedFeatures) process.exitCode = 1;
}
console.table(rows);
