import assert from 'node:assert/strict';
import { test } from 'node:test';
import { defaultExtractOptions } from '../../src/core/options.ts';
import { extractHtml } from '../../src/extract/html/page.ts';
import { extractTables } from '../../src/extract/structured/tables.ts';

const extractContent = (html, options) =>
  extractHtml(`<h1>Flour</h1>${html}`, {
    url: 'https://example.com/',
    options: { ...defaultExtractOptions, ...options },
  }).content;

test('JSON-LD is read inside the wrappers that templates add, and a scalar is no document', () => {
  const json = '{"name":["Rye"]}';
  const texts = [
    `//<![CDATA[\n${json}\n//]]>`,
    `/*<![CDATA[*/${json}/*]]>*/`,
    `<!-- ${json} -->`,
    `${json};`,
    `[${json}]`,
  ];
  const scripts = [...texts, 'null'].map(
    (text) => `<script type="application/ld+json; charset=utf-8">${text}</script>`,
  );
  const { structuredData } = extractContent(scripts.join(''), { extras: ['structuredData'] });
  assert.deepEqual(
    structuredData.jsonLd,
    texts.map(() => ({ name: ['Rye'] })),
  );
});

test('a field omits the text that an inline style hides', () => {
  const { data } = extractContent('<p><s style="display: none">9</s>3 €</p>', { fields: { price: { selector: 'p' } } });
  assert.deepEqual(data, { price: '3 €' });
});

test('a superscript in a table cell does not join the number before it', async () => {
  assert.deepEqual(await extractTables('| Count |\n| --- |\n| 10<sup>6</sup> |'), [
    { headers: ['Count'], rows: [['10^6']] },
  ]);
});
