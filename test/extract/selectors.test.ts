import assert from 'node:assert/strict';
import { test } from 'node:test';
import { validateSelector } from '../../src/extract/selectors.ts';
import { extractContent, buildPageHtml, buildParagraphs, extractBody } from './fixture.ts';

const html = buildPageHtml(
  `<h1>Rye</h1><p class="price">4 €</p><ul><li>Fine<li>Coarse</ul><table><tr><th>A<th>B<tr><td>1<td>2</table><p id="stock" hidden>9 left</p>`,
);
const extractMarkdown = async (options) => (await extractContent(html, options)).markdown;

test('keep returns each match once in document order, including hidden and boilerplate elements', async () => {
  assert.equal(await extractMarkdown({ keep: ['footer', '.price', 'footer a'], links: false }), '4 €\n\nTerms of sale');
  assert.equal(await extractMarkdown({ keep: ['li'] }), '- Fine\n- Coarse');
  assert.equal(await extractMarkdown({ keep: ['table > tbody > tr'] }), '| A | B |\n| --- | --- |\n| 1 | 2 |');
  assert.equal(await extractMarkdown({ keep: ['#stock'] }), '9 left');
});

test('remove applies in every mode, and inside keep matches', async () => {
  for (const options of [{ mode: 'main' }, { mode: 'article' }, { mode: 'full' }, { keep: ['main'] }]) {
    const markdown = await extractMarkdown({ ...options, remove: ['li:first-child', '.price'] });
    assert.match(markdown, /Coarse/);
    assert.doesNotMatch(markdown, /Fine|€/);
  }
});

test('keep without a match fails, unless a script could add the element', async () => {
  const options = { keep: ['#reviews'] };
  const scriptedHtml = buildPageHtml(buildParagraphs(3), { after: '<script src="/app.js"></script>' });
  assert.equal((await extractBody(html, { options })).failure.code, 'invalid_parameter');
  assert.equal((await extractBody(scriptedHtml, { options })).needsBrowser, 'selector_not_found');
  assert.match((await extractBody(scriptedHtml, { options, rendered: true })).failure.message, /#reviews/);
});

test('an invalid selector fails with a message that quotes it', async () => {
  for (const selector of ['', 'p[', 'p:nope', '> p', 'p::before', 'p,'])
    assert.ok(validateSelector(selector), selector);
  assert.equal(validateSelector('main > p:not(.a, .b):has(a[href^="/"])'), undefined);
  const { failure } = await extractBody(html, { options: { remove: ['p['] } });
  assert.equal(failure.code, 'invalid_parameter');
  assert.match(failure.message, /"p\["/);
});
