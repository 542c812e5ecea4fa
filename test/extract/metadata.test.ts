import assert from 'node:assert/strict';
import { test } from 'node:test';
import { extractContent, buildPageHtml, buildParagraphs } from './fixture.ts';

test('metadata comes from meta tags, links and JSON-LD', async () => {
  const head = `<meta name="description" content="About rye"><meta property="og:locale:alternate" content="de">
    <meta property="og:locale:alternate" content="fr"><meta name="__proto__" content="x"><link rel="canonical" href="/rye">
    <link rel="shortcut icon" href="i.png"><script type="application/ld+json">{broken</script>
    <script type="application/ld+json">{"@graph":[null,{"author":[{"name":"The miller"}],"datePublished":"2026-03-01"}]}</script>`;
  const { title, metadata } = await extractContent(
    buildPageHtml(buildParagraphs(1), { head, title: ' Rye &amp;\n oats ' }).replace('<html>', '<html lang="en-GB">'),
  );
  assert.equal(title, 'Rye & oats');
  assert.deepEqual(metadata, {
    description: 'About rye',
    language: 'en-GB',
    author: 'The miller',
    published: '2026-03-01',
    canonicalUrl: 'https://mill.test/rye',
    favicon: 'https://mill.test/guides/i.png',
    tags: { description: 'About rye', 'og:locale:alternate': ['de', 'fr'], ['__proto__']: 'x' },
  });
});

test('without a title tag the title is the first h1, not an SVG title', async () => {
  assert.equal((await extractContent('<body><svg><title>Logo</title></svg><h1>Rye</h1>')).title, 'Rye');
});

test('links and images cover the whole page and resolve against its base URL', async () => {
  const mainHtml =
    '<p>Ask for <a href="oats#price">oats</a> at the door. <a href="oats#price">Again</a> <a href="tel:1">Call</a> <img src="o.png"></p>';
  const { links, images, markdown } = await extractContent(
    buildPageHtml(mainHtml, { head: '<base href="../grain/">' }),
    {
      extras: ['linkContext', 'images'],
    },
  );
  assert.deepEqual(
    links.map((link) => new URL(link.url).pathname),
    ['/', '/shop', '/visit', '/grain/oats', '/terms'],
  );
  assert.deepEqual(links[3], {
    url: 'https://mill.test/grain/oats#price',
    text: 'oats',
    context: 'Ask for oats at the door. Again Call',
    otherOccurrences: [{ text: 'Again', context: 'Ask for oats at the door. Again Call' }],
  });
  assert.deepEqual(images, ['https://mill.test/grain/o.png']);
  assert.match(markdown, /\(https:\/\/mill.test\/grain\/o.png\)/);
});

test('the text and html extras have the same content as the Markdown, without scripts', async () => {
  const source = buildPageHtml('<h1 onclick="go()">Rye &lt;3</h1><p><a href="/a">One</a><script>go()</script></p>');
  const { text, html, rawHtml } = await extractContent(source, { extras: ['text', 'html', 'rawHtml'] });
  assert.equal(text, 'Rye <3\n\nOne');
  assert.equal(html, '<h1>Rye &lt;3</h1><p><a href="https://mill.test/a">One</a></p>');
  assert.equal(rawHtml, source);
});
