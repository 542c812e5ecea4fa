import assert from 'node:assert/strict';
import { describe, test } from 'node:test';
import { buildParagraphs, extractContent } from './fixture.ts';

const buildJsonLd = (type) => `<script type="application/ld+json">{"@type":"${type}"}</script>`;

/** Returns the Markdown of an article that has `innerHtml` between its paragraphs, and `trailingHtml` after them. */
async function extractArticle(innerHtml, { type = 'NewsArticle', trailingHtml = '' } = {}) {
  const { markdown } = await extractContent(`<html><head><title>Ledger</title>${buildJsonLd(type)}</head><body>
    <nav><a href="/">Home</a></nav><main><article><h1>Ledger</h1>${buildParagraphs(8)}${innerHtml}${buildParagraphs(8, 8)}
    </article>${trailingHtml}</main></body></html>`);
  assert.match(markdown, /^# Ledger[^]*week 1 [^]*week 9 [^]*week 16 /);
  return markdown;
}

describe('between the paragraphs of an article', () => {
  const boilerplateCases = {
    'an advertisement label': '<p>Advertisement - Story continues below</p>',
    'a call to subscribe': '<p>Want more from the valley? Sign up for our weekly newsletter, which is free.</p>',
    'a call to follow': '<p>Folgen Sie uns auf Instagram, um keine Meldung aus dem Tal zu verpassen.</p>',
    'a tag list': '<p>Filed under: <a rel="tag" href="/t/1">mills</a>, <a rel="category tag" href="/t/2">rye</a></p>',
    'a list of related links':
      '<p>Related stories:</p><p><a href="/1">Ferry returns</a></p><p><a href="/2">Sluice fails</a></p>',
    'the label of a removed table of contents': '<h2>Table of contents</h2><nav><a href="#a">Spring</a></nav>',
  };
  for (const [name, html] of Object.entries(boilerplateCases))
    test(`${name} is removed`, async () => assert.equal(await extractArticle(html), await extractArticle('')));

  const contentCases = {
    'a quoted call to action': '<p>“Sign up for our newsletter,” said the EXPECTED sign on the door of the mill.</p>',
    'a call to action in a blockquote':
      '<blockquote><p>Follow us on Twitter for the EXPECTED times of the ferry this winter.</p></blockquote>',
    'a series of calls to action': ['ash', 'elm', 'oak', 'yew']
      .map((name) => `<p>Follow @${name} on Instagram for EXPECTED photographs of the old mills.</p>`)
      .join(''),
    'a sentence with a tag link':
      '<p>The EXPECTED harvest of <a rel="tag" href="/t/2">rye</a> came late this year.</p>',
    'a labelled fact that is a tag link': '<p>EXPECTED miller: <a rel="tag" href="/t/3">Ada</a></p>',
    'a linked heading after "Read more"': '<p>Read more</p><h2><a href="/quern">EXPECTED quern</a></h2>',
  };
  for (const [name, html] of Object.entries(contentCases))
    test(`${name} is kept`, async () => assert.match(await extractArticle(html), /EXPECTED/));
});

describe('comments', () => {
  const trailingHtml = `<div class="comment">${buildParagraphs(6, 20)}</div>`;

  test('are removed after a declared article', async () =>
    assert.doesNotMatch(await extractArticle('', { trailingHtml }), /week 2\d /));

  for (const type of ['DiscussionForumPosting', 'LiveBlogPosting'])
    test(`are kept in a ${type}`, async () =>
      assert.match(await extractArticle('', { type, trailingHtml }), /week 21 /));
});

test('a short declared article loses its tags and keeps its text', async () => {
  const { markdown } = await extractContent(`<head>${buildJsonLd('BlogPosting')}</head><main><h1>Ledger</h1>
    ${buildParagraphs(3)}<p>Tags: <a rel="tag" href="/t/1">windmills</a></p></main>`);
  assert.match(markdown, /^# Ledger[^]*week 1 [^]*week 2 [^]*week 3 /);
  assert.doesNotMatch(markdown, /windmills/);
});

describe('siblings with the same text', () => {
  const countCopies = async (classNames, html) => {
    const siblings = classNames.map((className) => `<div class="${className}">${html}</div>`).join('');
    return (await extractArticle(siblings)).match(/week 31 /g).length;
  };

  test('are written once if they are variants for screen widths', async () =>
    assert.equal(await countCopies(['only-desktop', 'only-tablet', 'only-mobile'], buildParagraphs(2, 30)), 1));

  test('are all written otherwise', async () =>
    assert.equal(await countCopies(['odd', 'even'], buildParagraphs(2, 30)), 2));
});
