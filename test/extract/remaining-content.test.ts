import assert from 'node:assert/strict';
import { test } from 'node:test';
import { extract } from '../../src/index.ts';
import { buildArticleHtml, sampleText } from '../support/site.ts';

const list = `<ul>${'<li>A sack of rye</li>'.repeat(6)}</ul>`;

const cases: [name: string, path: string, html: string, expectedCodes: string[]][] = [
  ['a "Load more" button', '/', '<button>Load more</button>', ['load_more']],
  ['a "Show more" link after a list', '/', `${list}<div><a href="#">Show more</a></div>`, ['load_more']],
  ['a "Show more" button after a paragraph', '/', '<p>Rye</p><button>Show more</button>', []],
  ['a "Show more" toggle', '/', `${list}<button>Show more</button><button>Show less</button>`, []],
  ['a disabled "Load more" button', '/', '<button disabled>Load more</button>', []],
  ['a hidden "Load more" button', '/', '<div hidden><button>Load more</button></div>', []],
  ['a button for more comments', '/', '<div id="comments"><button>Load more</button></div>', []],
  ['a page parameter', '/stock', '<nav><a href="?page=2">Next »</a></nav>', ['next_page']],
  ['a page number in the path', '/blog/page/2/', '<a href="/blog/page/3/">3</a>', ['next_page']],
  ['a link element', '/stock', '<link rel="next" href="/stock?page=2">', ['next_page']],
  ['a cursor', '/stock', '<a href="?after=abc">Older posts</a>', ['next_page']],
  ['a range of results', '/stock', '<a href="?skip=50">51-100</a>', ['next_page']],
  ['a larger first page', '/stock', '<a href="?skip=0&show=100">more</a>', []],
  ['the second part of a post', '/rye/', '<a href="/rye/2/">2</a>', ['next_page']],
  ['the last page', '/stock?page=3', '<a href="?page=2">2</a><a href="?page=3">Next</a>', []],
  [
    'the next chapter',
    '/chapter-1.html',
    '<link rel="next" href="chapter-2.html"><a rel="next" href="chapter-2.html">Next</a>',
    [],
  ],
  ['the next post', '/?p=41', '<a rel="next" href="/?p=42">The new wheel</a>', []],
  ['a page of another list', '/about', '<a href="/blog?page=2">Next</a>', []],
  ['the next page of comments', '/rye/', '<a href="/rye/comment-page-2/">Next</a>', []],
];

const listCodes = (html, path) => extract(html, { url: `https://mill.test${path}` }).warnings.map(({ code }) => code);

for (const [name, path, html, expectedCodes] of cases) {
  test(`${name} gives ${expectedCodes[0] ?? 'no warning'}`, () => {
    assert.deepEqual(listCodes(buildArticleHtml('Stock', html), path), expectedCodes);
  });
}

const teasers = ['oats', 'barley', 'spelt', 'millet', 'wheat', 'maize']
  .map((grain) => `<div><a href="/${grain}">How the mill stores its ${grain} through a wet winter</a></div>`)
  .join('');
const controls = { load_more: '<button>Load more</button>', next_page: '<a href="?page=2">Next</a>' };

for (const [code, control] of Object.entries(controls)) {
  test(`teasers give ${code} on a listing, and no warning below an article`, () => {
    const section = `<section><div>${teasers}</div>${control}</section>`;
    const article = `<main><article><h1>Rye</h1>${`<p>${sampleText}</p>`.repeat(8)}</article></main>`;
    assert.deepEqual(listCodes(`<main><h1>Posts</h1>${section}</main>`, '/posts'), [code]);
    assert.deepEqual(listCodes(article + section, '/rye'), []);
  });
}
