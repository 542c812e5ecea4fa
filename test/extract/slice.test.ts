import assert from 'node:assert/strict';
import { test } from 'node:test';
import MarkdownIt from 'markdown-it';
import { sliceMarkdown } from '../../src/extract/chunks/slice.ts';
import { scanBlocks } from '../../src/extract/chunks/blocks.ts';

const parser = new MarkdownIt();

function splitIntoChunks(markdown, maxChars) {
  const chunks = [];
  for (let offset = 0; offset !== undefined;) {
    const { content, nextOffset } = sliceMarkdown(markdown, offset, maxChars);
    assert.ok(!(nextOffset <= offset), 'nextOffset must be greater than offset');
    chunks.push(content);
    offset = nextOffset;
  }
  return chunks;
}

const parseTokens = (markdown) => parser.parse(markdown, {}).flatMap((token) => [token, ...(token.children ?? [])]);
const getTokensOfType = (markdown, type) => parseTokens(markdown).filter((token) => token.type === type);
const getFencedCode = (markdown) =>
  getTokensOfType(markdown, 'fence')
    .map((fence) => fence.content)
    .join('');
const buildCodeLines = (count, linePrefix = '') =>
  Array.from({ length: count }, (_, index) => `${linePrefix}grind(sack_${index});\n`).join('');

test('returns a page within maxChars unchanged, and an empty chunk for an offset past the end', () => {
  assert.deepEqual(sliceMarkdown('# Mill\n\nRye.', 0, 12), { content: '# Mill\n\nRye.' });
  assert.deepEqual(sliceMarkdown('# Mill\n\nRye.', 99, 12), { content: '' });
});

test('prefers to split at the end of a block, and never after a heading', () => {
  const expectedChunk = 'The wheel turns all day. It rests at night.\n\n';
  assert.equal(
    sliceMarkdown(`${expectedChunk}## Oats\n\nThey are ground on Saturdays only.`, 0, 60).content,
    expectedChunk,
  );
  assert.equal(
    sliceMarkdown('The wheel turns all day. It rests at night.', 0, 35).content,
    'The wheel turns all day. ',
  );
});

test('splits a list before a top-level item rather than a deeply nested one', () => {
  const expectedChunk = '- Mill\n  - Wheel\n    - Oak paddles\n';
  assert.equal(
    sliceMarkdown(`${expectedChunk}- Barn\n  - Loft\n    - Hay\n    - Straw\n`, 0, 64).content,
    `${expectedChunk}- Barn\n`,
  );
});

test('for any maxChars, chunks concatenate to the page and split no link, image or code block', () => {
  const page = [
    '# The mill',
    'See [the old ledger. It is long](http://mill.test/a_(b) "A title") and `a [b c` or \\[not a link\\]. Then more.',
    '[![a wheel of oak](http://mill.test/w.png)](http://mill.test/w) turns <http://mill.test/auto> here.',
    '```js\nconst a = [1](2);\n\nlet b;\n```',
    '- one [two three](http://mill.test/3)\n\n  ```\n  in a list\n  ```',
    '| a | b |\n| - | - |\n| [x y](http://mill.test/x) | 2 |',
  ]
    .join('\n\n')
    .concat('\n\n')
    .repeat(3);
  for (let maxChars = 80; maxChars < 400; maxChars += 3) {
    const chunks = splitIntoChunks(page, maxChars);
    assert.equal(chunks.join(''), page);
    assert.ok(chunks.every((chunk) => chunk.length <= maxChars));
    for (const type of ['link_open', 'image', 'fence', 'code_inline']) {
      assert.equal(
        chunks.flatMap((chunk) => getTokensOfType(chunk, type)).length,
        getTokensOfType(page, type).length,
        `${type} ${maxChars}`,
      );
    }
  }
});

for (const [caseName, page] of Object.entries({
  'at the top level': `# Code\n\n\`\`\`js\n${buildCodeLines(200)}\`\`\`\n\nDone.`,
  'with a longer fence': `\`\`\`\`md\n${'```\nx\n```\n'.repeat(100)}\`\`\`\`\n\nDone.`,
  'in a quote': `> \`\`\`js\n${buildCodeLines(200, '> ')}> \`\`\`\n\nDone.`,
  'in a nested list': `1. Step\n   - Run:\n\n     \`\`\`js\n${buildCodeLines(200, '     ')}     \`\`\`\n\nDone.`,
})) {
  test(`a code block longer than maxChars is closed and reopened: ${caseName}`, () => {
    for (let maxChars = 70; maxChars < 300; maxChars += 13) {
      const chunks = splitIntoChunks(page, maxChars);
      assert.equal(chunks.map(getFencedCode).join(''), getFencedCode(page));
      for (const chunk of chunks) {
        assert.ok(chunk.length <= maxChars);
        assert.doesNotMatch(getFencedCode(`${chunk}\n\nAfterwards`), /Afterwards/);
      }
      assert.match(chunks.at(-1), /Done\.$/);
    }
  });
}

test('splits a code line longer than maxChars', () => {
  const chunks = splitIntoChunks(`\`\`\`json\n${'[1,2]'.repeat(200)}\n\`\`\``, 100);
  assert.ok(chunks.every((chunk) => chunk.length <= 100 && /^```json\n.+\n```\n?$/.test(chunk)));
  assert.equal(chunks.map(getFencedCode).join('').replaceAll('\n', ''), '[1,2]'.repeat(200));
});

test('never splits a grapheme, even if it exceeds maxChars', () => {
  const emojiSequence = '👩‍👩‍👧';
  for (const maxChars of [1, 9, 20]) {
    const chunks = splitIntoChunks(emojiSequence.repeat(10), maxChars);
    assert.equal(chunks.join(''), emojiSequence.repeat(10));
    assert.ok(chunks.every((chunk) => chunk.replaceAll(emojiSequence, '') === ''));
  }
  assert.equal(sliceMarkdown('a😀b', 2, 10).content, '😀b');
});

test('never splits a link longer than maxChars, and terminates on malformed Markdown', () => {
  const link = '[the ledger](http://mill.test/ledger)';
  assert.deepEqual(splitIntoChunks(`See ${link} now`, 10), ['See ', link, ' now']);
  for (const page of [
    '```\n```',
    '```js\nab\n',
    '```\n\n\n```\nx',
    '> ```\n> a\nb',
    '[[[(((`` `',
    '~~~\r\na\r\nb\r\n~~~',
  ]) {
    for (let maxChars = 1; maxChars < 12; maxChars++) assert.ok(splitIntoChunks(page, maxChars).length > 0);
  }
});

for (const [caseName, page] of Object.entries({
  bullets: `- Mill\n  - Wheel\n${'    - Oak paddle\n'.repeat(40)}- Barn\n`,
  numbers: `1. Mill\n   1. Wheel\n${buildCodeLines(40).replace(/^grind\(sack_(\d+)/gm, '      $1. Paddle (oak')}`,
  paragraphs: `- Mill\n  - Wheel\n${`\n    ${'It turns all day. '.repeat(8)}\n`.repeat(8)}`,
  quoted: `> - Mill\n>   - Wheel\n${'>     - Oak paddle\n'.repeat(40)}`,
  'short code blocks': `- Mill\n  - Wheel\n${'\n    ```\n    turn();\n    ```\n'.repeat(30)}`,
})) {
  test(`a chunk that starts in a nested list reopens the list: ${caseName}`, () => {
    for (let maxChars = 60; maxChars < 200; maxChars += 7) {
      const chunks = splitIntoChunks(page, maxChars);
      assert.ok(chunks.every((chunk) => chunk.length <= maxChars));
      assert.deepEqual(
        chunks.flatMap((chunk) => getTokensOfType(chunk, 'code_block')),
        [],
      );
      assert.equal(chunks.map(getFencedCode).join(''), getFencedCode(page));
      assert.equal(chunks.map((chunk) => chunk.replace(/^[-> ]+…(?: |\n>?\n)/, '')).join(''), page);
    }
  });
}

test('scanBlocks finds the same code fences as markdown-it', () => {
  const sampleLines = [
    '```',
    '  ```js',
    '    ```',
    '````',
    '~~~',
    '> ```',
    '- ```',
    '- a',
    '  - b',
    '1. c',
    '> d',
    'e',
    '',
    '# f',
    '``` `g`',
  ];
  let seed = 1;
  const pickLine = () => {
    seed = (seed * 48_271) % 2_147_483_647;
    return sampleLines[seed % sampleLines.length];
  };
  for (let iteration = 0; iteration < 3000; iteration++) {
    const page = `${Array.from({ length: 8 }, pickLine).join('\n')}\n`;
    const getLineIndex = (offset) => page.slice(0, offset).split('\n').length - 1;
    const fenceRanges = scanBlocks(page, { start: 0, end: page.length }).fences.map(({ start, end }) =>
      [start, end].map(getLineIndex),
    );
    assert.deepEqual(
      fenceRanges,
      getTokensOfType(page, 'fence').map(({ map }) => map),
      JSON.stringify(page),
    );
  }
});
