// Extracts two manuals with the default options, parses the Markdown, and counts the main content that is preserved.
// Usage: node bench/extraction/fidelity.ts   (needs Debian's postgresql-doc-15 and python3.11-doc)
import { globSync, readFileSync } from 'node:fs';
import { parseHTML } from 'linkedom';
import MarkdownIt from 'markdown-it';
import { extract } from '../../src/index.ts';
import { countOverlap, tokenizeWords } from './corpus.ts';

const manuals = [
  {
    name: 'postgresql-doc-15',
    filePattern: '/usr/share/doc/postgresql-doc-15/html/*.html',
    mainSelector: 'body',
    boilerplateSelector: '.navheader, .navfooter',
  },
  {
    name: 'python3.11-doc',
    filePattern: '/usr/share/doc/python3.11/html/**/*.html',
    mainSelector: '[role=main]',
    boilerplateSelector: '.headerlink',
  },
];
const markdownParser = new MarkdownIt({ html: true });
const getAlphanumericText = (element: Element): string => tokenizeWords(element.textContent).join('');

/**
 * Returns whether `cell` is in a one-row table. Index pages use these for column layout, and extraction unwraps them.
 */
const isLayoutCell = (cell: Element): boolean => cell.closest('table')?.querySelectorAll('tr').length === 1;

/**
 * Returns comparison keys by kind. Code must match exactly, including indentation. Headings and cells must have the
 * same letters and digits.
 */
function collectFragments(root: Element): Record<string, string[]> {
  const collectKeys = (selector: string, getKey: (element: Element) => string): string[] =>
    [...root.querySelectorAll(selector)].map(getKey).filter(Boolean);
  return {
    headings: collectKeys('h1, h2, h3, h4, h5, h6', (heading) =>
      // The title of an admonition becomes an alert marker.
      heading.parentElement?.matches('.note, .tip, .warning, .caution, .important') ? '' : getAlphanumericText(heading),
    ),
    'code blocks': collectKeys('pre', (pre) =>
      pre.textContent
        .replaceAll('\u00a0', ' ')
        .replace(/^\s*\n/, '')
        .trimEnd(),
    ),
    'table cells': collectKeys('td, th', (cell) => (isLayoutCell(cell) ? '' : getAlphanumericText(cell))),
    words: tokenizeWords(root.innerHTML.replaceAll(/<[^>]*>|&\w+;|&#\d+;/g, ' ')),
  };
}

for (const { name, filePattern, mainSelector, boilerplateSelector } of manuals) {
  const totals = new Map<string, { matchCount: number; expectedCount: number }>();
  const paths = globSync(filePattern);
  if (paths.length === 0)
    throw new Error(`The Debian package ${name} is not installed: no file matches ${filePattern}.`);
  for (const path of paths) {
    const html = readFileSync(path, 'utf8');
    const source = parseHTML(html).document.querySelector(mainSelector);
    if (!source) continue;
    for (const element of source.querySelectorAll(`${boilerplateSelector}, script`)) element.remove();
    const page = extract(html, { url: `https://docs.example${path}` });
    const actualFragments = collectFragments(
      parseHTML(`<html><body>${markdownParser.render(page.markdown)}</body></html>`).document.body,
    );
    for (const [kind, expectedFragments] of Object.entries(collectFragments(source))) {
      const total = totals.getOrInsert(kind, { matchCount: 0, expectedCount: 0 });
      const matchCount = countOverlap(expectedFragments, actualFragments[kind] ?? []);
      total.matchCount += matchCount;
      total.expectedCount += expectedFragments.length;
      if (process.argv.includes('--verbose') && matchCount < expectedFragments.length)
        console.log(path, kind, expectedFragments.length - matchCount, expectedFragments.length);
    }
  }
  console.log(`${name}, ${paths.length} pages`);
  for (const [kind, { matchCount, expectedCount }] of totals) {
    console.log(`  ${kind}: ${matchCount} of ${expectedCount} (${((100 * matchCount) / expectedCount).toFixed(2)}%)`);
    if (kind !== 'words' && matchCount < expectedCount * 0.99) process.exitCode = 1;
  }
}
