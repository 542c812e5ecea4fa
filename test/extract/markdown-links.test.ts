import assert from 'node:assert/strict';
import { test } from 'node:test';
import { extractContent } from './fixture.ts';

const markdown = `# Mill

- [Rye](rye.md): how it is ground
- [Oats][oats], <https://farm.test/a>, https://farm.test/b and setup.sh
- \`[code](code.md)\` ![Wheel](/wheel.png)

[oats]: /oats.md
`;
const extractLinks = (contentType, path, extras = ['links']) =>
  extractContent(markdown, { extras }, { contentType, url: `https://mill.test${path}` });

for (const [contentType, path] of [
  ['text/markdown', '/docs/'],
  ['text/plain', '/docs/llms.txt'],
  ['text/plain', '/docs/index.md?raw'],
]) {
  test(`${path} sent as ${contentType} has its Markdown links`, async () => {
    const content = await extractLinks(contentType, path, ['links', 'images']);
    assert.deepEqual(
      content.links.map(({ url }) => url),
      ['https://mill.test/docs/rye.md', 'https://mill.test/oats.md', 'https://farm.test/a', 'https://farm.test/b'],
    );
    assert.deepEqual([content.images, content.title], [['https://mill.test/wheel.png'], 'Mill']);
    assert.equal(content.markdown, markdown);
  });
}

test('linkContext has the description of an llms.txt entry', async () => {
  const { links } = await extractLinks('text/plain', '/llms.txt', ['linkContext']);
  assert.deepEqual(links[0], { url: 'https://mill.test/rye.md', text: 'Rye', context: 'Rye: how it is ground' });
});

test('other plain text has no links', async () => {
  assert.deepEqual((await extractLinks('text/plain', '/notes.txt')).links, []);
});
