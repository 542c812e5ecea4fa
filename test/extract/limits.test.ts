import assert from 'node:assert/strict';
import { test } from 'node:test';
import { limits } from '../../src/extract/limits.ts';
import { extractContent, convertToMarkdown, extractBody } from './fixture.ts';

for (const startTags of [
  '<div>',
  '<b><span>',
  '<blockquote>',
  '<ul><li>',
  '<table><tr><td>',
  '<x-a>',
  '<div hidden>',
]) {
  test(`10,000 nested ${startTags} keep their text`, async () => {
    const result = await extractContent(`<body>${startTags.repeat(10_000)}${'The wheel turns. '.repeat(20)}`);
    assert.match(result.markdown, /The wheel turns/);
    assert.ok(result.markdown.length < 1000);
  });
}

test('markup inside 10,000 nested divs is preserved', async () => {
  assert.equal(
    await convertToMarkdown(`${'<div>'.repeat(10_000)}<h2>Deep</h2>${'</div>'.repeat(10_000)}<p>After`),
    '## Deep\n\nAfter',
  );
});

test('a table of 50,000 rows is not truncated', async () => {
  const result = await extractContent(`<table><tr><th>Sack<th>Kilos${'<tr><td>Rye<td>25'.repeat(50_000)}</table>`);
  assert.equal(result.markdown.split('\n').length, 50_002);
});

test('a code block preserves a long run of spaces', async () => {
  const code = `a${' '.repeat(1_000_000)}b`;
  assert.equal(await convertToMarkdown(`<pre>${code}</pre>`), `\`\`\`\n${code}\n\`\`\``);
});

test('large colspan and rowspan values do not multiply the output size', async () => {
  const html = `<table><tr><th>A<th>B${'<tr><td colspan=1000 rowspan=65000>a<td>b'.repeat(2000)}</table>`;
  const output = await convertToMarkdown(html);
  assert.ok(output.length < html.length * 3);
  assert.equal(output.match(/b/g).length, 2000);
});

test('a page above the byte or node limit fails with unsupported_content', async () => {
  for (const body of [Buffer.alloc(limits.maxBytes + 1, 'a'), '<p>a'.repeat(limits.maxNodes / 2 + 2)]) {
    const { failure } = await extractBody(body);
    assert.equal(failure.code, 'unsupported_content');
    assert.match(failure.message, /too large/);
  }
});
