import assert from 'node:assert/strict';
import { test } from 'node:test';
import { defaultExtractOptions } from '../../src/core/options.ts';
import { extractBytes } from '../../src/extract/extract.ts';

export const url = 'https://mill.test/guides/rye.html';

export function createExtractInput(body, { contentType = 'text/html', options = {}, ...overrides } = {}) {
  return { url, body: Buffer.from(body), contentType, options: { ...defaultExtractOptions, ...options }, ...overrides };
}

export const extractBody = (body, overrides) => extractBytes(createExtractInput(body, overrides));

export async function extractContent(body, options = {}, overrides = {}) {
  const result = await extractBody(body, { ...overrides, options });
  assert.ok(result.ok, JSON.stringify(result));
  return result.content;
}

/** Converts an HTML fragment to Markdown, in `full` mode by default. */
export async function convertToMarkdown(html, options = {}) {
  return (await extractContent(`<!doctype html><body>${html}`, { mode: 'full', ...options })).markdown;
}

/** Builds a page with `mainHtml` between a navigation header and a footer. */
export function buildPageHtml(mainHtml, { head = '', after = '', title = 'Rye' } = {}) {
  return `<!doctype html><html><head><title>${title}</title>${head}</head><body>
    <header><nav><a href="/">Front page</a> <a href="/shop">Shop</a> <a href="/visit">Visit us</a></nav></header>
    <main>${mainHtml}</main><footer><a href="/terms">Terms of sale</a></footer>${after}</body></html>`;
}

/** Builds `count` distinct paragraphs of typical length, numbered from `startIndex + 1`. */
export function buildParagraphs(count, startIndex = 0) {
  const buildText = (week) =>
    `In week ${week} the stones were dressed again, the sluice was cleared of leaves, and the miller ground ` +
    `${week * 7} sacks for the farms upstream. Each was weighed twice, and the tally went into the ledger by the door.`;
  return Array.from({ length: count }, (_, index) => `<p>${buildText(startIndex + index + 1)}</p>`).join('');
}

/** Defines a test for each `[name, html, expectedMarkdown]`, in `full` mode. */
export function defineConversionTests(cases) {
  for (const [name, html, expected] of cases)
    test(name, async () => assert.equal(await convertToMarkdown(html), expected));
}
