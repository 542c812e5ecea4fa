import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { test } from 'node:test';
import { buildPageHtml, buildParagraphs, extractContent } from './fixture.ts';

/** Returns each anchor's id with the line at its offset, and asserts that the extra does not change the Markdown. */
async function listAnchors(html, mode = 'full') {
  const { markdown, anchors } = await extractContent(html, { mode, extras: ['anchors'] });
  const plainContent = await extractContent(html, { mode });
  assert.equal(markdown, plainContent.markdown);
  assert.equal(plainContent.anchors, undefined);
  return anchors.map(({ id, offset }) => [id, markdown.slice(offset).split('\n', 1)[0]]);
}

for (const [location, html] of [
  ['the heading', '<section id="outer"><h2 id="rye">Rye</h2></section>'],
  ['an empty anchor in the heading', '<h2><a name="rye"></a>Rye</h2>'],
  ['an empty anchor before the heading', '<p>Oats</p><p><a id="rye"></a></p><div id="advert"></div><h2>Rye</h2>'],
  ['a span around the text', '<h2><span id="rye">Rye</span></h2>'],
  ['a hidden permalink', '<h2>Rye<a id="rye" href="#rye" hidden>#</a></h2>'],
  ['a permalink after the heading', '<div><h2>Rye</h2><a id="rye" href="#rye"></a></div>'],
  ['the section of the permalink', '<section id="rye"><span id="label"></span><h2>Rye<a href="#rye">¶</a></h2>'],
  ['a distant ancestor', '<div id="rye"><div><div><h2>Rye<a id="id-1.2" class="indexterm"></a></h2></div></div></div>'],
]) {
  test(`an id on ${location} addresses the heading`, async () => {
    assert.deepEqual(await listAnchors(`<body>${html}`), [['rye', '## Rye']]);
  });
}

test('a repeated id, and the id of a section with earlier text, address no heading', async () => {
  const html = '<body><h2 id="rye">Rye</h2><h2 id="rye">Oats</h2><div id="notes">Notes<h2>Spelt</h2></div>';
  assert.deepEqual(await listAnchors(html), [['rye', '## Rye']]);
});

test('the offset of a nested block is the start of its line', async () => {
  const html = '<body><pre>## Rye</pre><blockquote>Oats<h2 id="rye">Rye</h2></blockquote><ul><li><dl><dt id="x">Bran';
  assert.deepEqual(await listAnchors(html), [
    ['rye', '> ## Rye'],
    ['x', '- **Bran**'],
  ]);
});

for (const mode of ['main', 'article']) {
  test(`an anchor before a heading is found in ${mode} mode`, async () => {
    const html = buildPageHtml(`${buildParagraphs(3)}<a name="oats"></a><h2>Oats</h2>${buildParagraphs(3, 3)}`);
    assert.deepEqual(await listAnchors(html, mode), [['oats', '## Oats']]);
  });
}

test('the sections and definitions of the Python and PostgreSQL manuals have anchors', async () => {
  const readAnchors = async (path) => new Map(await listAnchors(readFileSync(`/usr/share/doc/${path}`), 'main'));
  const pythonAnchors = await readAnchors('python3.11/html/library/json.html');
  assert.equal(pythonAnchors.get('basic-usage'), '## Basic Usage');
  assert.match(pythonAnchors.get('json.dumps'), /json\.dumps\(/);
  const postgresAnchors = await readAnchors('postgresql-doc-15/html/runtime-config-wal.html');
  assert.match(postgresAnchors.get('RUNTIME-CONFIG-WAL-CHECKPOINTS'), /^### .*Checkpoints$/);
  assert.match(postgresAnchors.get('GUC-FSYNC'), /`fsync`/);
});
