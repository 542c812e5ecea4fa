import assert from 'node:assert/strict';
import { test } from 'node:test';
import { countTokens } from 'gpt-tokenizer/encoding/cl100k_base';
import MarkdownIt from 'markdown-it';
import { scanDocument } from '../../src/extract/chunks/blocks.ts';
import { createChunks } from '../../src/extract/chunks/chunks.ts';
import { sampleText } from '../support/site.ts';

const pageUrl = 'https://example.com/guide#old';

/** Returns the chunks of `markdown`, after checking the guarantees that hold for any input. */
async function splitAndCheck(markdown, maxTokens, anchors = []) {
  const chunks = await createChunks({ markdown, anchors }, pageUrl, maxTokens);
  assert.deepEqual([...chunks.map(({ start }) => start), markdown.length], [0, ...chunks.map(({ end }) => end)]);
  for (const { content, start, end, tokenCount } of chunks) {
    assert.ok(content.includes(markdown.slice(start, end)));
    assert.ok(content.isWellFormed());
    assert.equal(tokenCount, countTokens(content, { disallowedSpecial: new Set() }));
    assert.ok(tokenCount <= maxTokens, `${tokenCount} tokens`);
  }
  return chunks;
}

test('chunks follow headings, with their path and nearest anchor', async () => {
  const markdown = `# Guide\n\n## Set \`up\`\n\nInstall it.\n\n\`\`\`sh\n# a comment\n\`\`\`\n\n### Linux\n\nUse apt.\n\n## Run (fast)\n\nStart it.`;
  const anchors = [
    { offset: 0, id: 'top' },
    { offset: markdown.indexOf('## Set'), id: 'set-up' },
    { offset: markdown.indexOf('## Run'), id: 'run (schnell)' },
  ];
  const chunks = await splitAndCheck(markdown, 512, anchors);
  assert.deepEqual(
    chunks.map(({ headingPath, url }) => [headingPath.join(' > '), url]),
    [
      ['Guide > Set up', 'https://example.com/guide#top'],
      ['Guide > Set up > Linux', 'https://example.com/guide#set-up'],
      ['Guide > Run (fast)', 'https://example.com/guide#run%20%28schnell%29'],
    ],
  );
});

test('a long section is split at its definitions, and each chunk links to its first', async () => {
  const definitions = Array.from({ length: 8 }, (_, index) => `**option_${index}**\n\n${sampleText}\n\n`);
  const markdown = `# Options\n\n${definitions.join('')}`;
  const anchors = definitions.map((text, index) => ({ offset: markdown.indexOf(text), id: `o${index}` }));
  const [, ...chunks] = await splitAndCheck(markdown, 128, anchors);
  assert.ok(chunks.length >= 3);
  for (const { content, url } of chunks)
    assert.equal(`o${/^\*\*option_(\d)/.exec(content)[1]}`, new URL(url).hash.slice(1));
});

test('a split table repeats its header, and split code is fenced again', async () => {
  const rows = Array.from({ length: 200 }, (_, index) => `| item ${index} | ${index * 7} |`);
  const codeLines = Array.from({ length: 200 }, (_, index) => `print(${index})`);
  const markdown = `| Name | Price |\n| --- | --- |\n${rows.join('\n')}\n\n\`\`\`python\n${codeLines.join('\n')}\n\`\`\`\n`;
  const tokens = (await splitAndCheck(markdown, 100)).flatMap(({ content }) => new MarkdownIt().parse(content, {}));
  const countType = (type) => tokens.filter((token) => token.type === type).length;
  assert.equal(countType('paragraph_open'), 0);
  assert.equal(countType('td_open'), 400);
  assert.ok(countType('table_open') > 10);
  const fences = tokens.filter(({ type }) => type === 'fence');
  assert.deepEqual(new Set(fences.map(({ info }) => info)), new Set(['python']));
  assert.equal(fences.map(({ content }) => content).join(''), `${codeLines.join('\n')}\n`);
});

test('no text exceeds the limit, whatever its density or structure', async () => {
  const texts = [
    '漢字'.repeat(3000),
    '👨‍👩‍👧‍👦'.repeat(300),
    `a${'\u0301'.repeat(3000)}`,
    `[link](https://example.com/${'x7Qz'.repeat(2000)}) and more`,
    `<|endoftext|> ${'a'.repeat(20_000)}`,
    `| ${'wide | '.repeat(400)}\n|${' --- |'.repeat(400)}\n| ${'1 | '.repeat(400)}`,
    `${'> '.repeat(40)}${sampleText.repeat(20)}`,
    `# ${sampleText.repeat(10)}`,
  ];
  for (const text of texts) for (const maxTokens of [32, 512]) await splitAndCheck(text, maxTokens);
  assert.deepEqual(await splitAndCheck('', 32), []);
});

test('a chunk of a PDF links to its page, also under a heading of an earlier page', async () => {
  const markdown = '# One\n\nFirst page.\n\nSecond page.\n\n## Two\n\nStill the second page.';
  const anchors = [
    { offset: 0, id: 'page=1' },
    { offset: markdown.indexOf('Second'), id: 'page=2' },
  ];
  assert.deepEqual(
    (await splitAndCheck(markdown, 512, anchors)).map(({ url }) => new URL(url).hash),
    ['#page=1', '#page=2'],
  );
});

test('the scan of a long page can be suspended, and an abort ends it', async () => {
  const markdown = '## Rye\n\nWet.\n\n'.repeat(50_000);
  assert.ok([...scanDocument(markdown)].length > 100);
  await assert.rejects(createChunks({ markdown }, pageUrl, 512, AbortSignal.abort()), { name: 'AbortError' });
});

test('a long line is split completely, and the block after it is found', async () => {
  const chunks = await splitAndCheck(
    `${'Rye is wet. '.repeat(3000)}\n\n\`\`\`js\n${'grind();\n'.repeat(100)}\`\`\``,
    64,
  );
  assert.match(chunks.at(-1).content, /^```js\n/);
});
