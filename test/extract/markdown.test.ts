import assert from 'node:assert/strict';
import { describe, test } from 'node:test';
import { parseHTML } from 'linkedom';
import MarkdownIt from 'markdown-it';
import { escapeMarkdown } from '../../src/extract/markdown/escape.ts';
import { convertToMarkdown, defineConversionTests, extractContent } from './fixture.ts';

const buildFencedCode = (code, language = '') => `\`\`\`${language}\n${code}\n\`\`\``;

describe('inline markup', () =>
  defineConversionTests([
    ['spaces move outside emphasis', '<p>a<b> b </b>c <i>d </i> e</p>', 'a **b** c *d* e'],
    ['adjacent and nested emphasis is merged', '<b>a</b><b>b <strong>c</strong></b><i></i>', '**ab c**'],
    [
      'punctuation that would invalidate emphasis moves outside the delimiters',
      '<b>Note:</b>wet, 这是<b>「重点」</b>内容',
      '**Note**:wet, 这是「**重点**」内容',
    ],
    [
      'code spans preserve backticks and asterisks',
      '<code>a`b*</code> <code>`</code> <kbd>Ctrl</kbd>',
      '``a`b*`` `` ` `` `Ctrl`',
    ],
    [
      'a link inside code becomes code inside a link',
      '<code>Map&lt;<a href="/k">Key</a>&gt;</code>',
      '`Map<`[`Key`](https://mill.test/k)`>`',
    ],
    [
      'superscript, subscript and strikethrough are preserved',
      '10<sup>3</sup> H<sub>2</sub>O <del>old</del>',
      '10<sup>3</sup> H<sub>2</sub>O ~~old~~',
    ],
    ['one br is a line break, and two end the paragraph', 'a<br>b<br><br>c<br>', 'a  \nb\n\nc'],
    [
      'characters that cannot form markup are not escaped',
      '<p>snake_case, 2 * 3, [1], a < b, AT&T, C:\\mill, ~5, #1, 3.5</p>',
      'snake_case, 2 * 3, [1], a < b, AT&T, C:\\mill, ~5, #1, 3.5',
    ],
    [
      'markup in text is escaped',
      '<p>1984. *a* &lt;b&gt; [x](y)</p><p># no</p>',
      '1984\\. \\*a\\* \\<b> [x\\](y)\n\n\\# no',
    ],
    ['ruby annotations are omitted', '<ruby>水車<rp>(</rp><rt>すいしゃ</rt><rp>)</rp></ruby>小屋', '水車小屋'],
    [
      'hidden text, scripts and controls are omitted',
      '<p>a<span hidden>b</span><span style="display:none">c</span><script>d</script><button>Copy</button></p>',
      'a',
    ],
  ]));

describe('links and images', () => {
  defineConversionTests([
    [
      'a query-only href preserves the base path',
      '<a href="?p=2&amp;copy=1">next</a>',
      '[next](https://mill.test/guides/rye.html?p=2&copy=1)',
    ],
    [
      'spaces and unbalanced brackets are escaped',
      '<a href=" /a b).pdf ">x]</a> <a href="/Rye_(grain)">y</a>',
      '[x\\]](https://mill.test/a%20b%29.pdf) [y](https://mill.test/Rye_(grain))',
    ],
    [
      'script and data links become text',
      '<a href="javascript:go()">a</a> <a href="data:text/html,x">b</a> <a href="mailto:m@mill.test">c</a>',
      'a b [c](mailto:m@mill.test)',
    ],
    [
      'a link around a card is applied to its heading',
      '<a href="/oats"><h3>Oats</h3><p>Rolled daily</p></a>',
      '### [Oats](https://mill.test/oats)\n\nRolled daily',
    ],
    [
      'a link around a card without a heading is applied to its first text block',
      '<a href="/oats"><div>Oats</div><div>Rolled daily</div></a>',
      '[Oats](https://mill.test/oats)\n\nRolled daily',
    ],
    [
      'permalinks are dropped',
      '<h2><a href="#a">Sieving</a></h2><h2>Bagging<a href="#b">¶</a></h2>',
      '## Sieving\n\n## Bagging',
    ],
    [
      'an exclamation mark before a link is escaped',
      'Look!<a href="/a">here</a>',
      'Look\\![here](https://mill.test/a)',
    ],
    [
      'a lazy-loaded image uses its data attribute',
      '<img src="/blank.gif" data-lazy-src="w.jpg" alt="Wheel">',
      '![Wheel](https://mill.test/guides/w.jpg)',
    ],
    [
      'the largest srcset candidate is selected',
      '<img src="data:image/gif;base64,AA" srcset="/s,1.jpg 400w, /l,2.jpg 900w">',
      '![](https://mill.test/l,2.jpg)',
    ],
    [
      'a noscript image replaces a placeholder',
      '<p><img src="data:,"><noscript><img src="/w.jpg"></noscript></p>',
      '![](https://mill.test/w.jpg)',
    ],
    [
      'a noscript image is not duplicated',
      '<p><img data-src="/w.jpg"><noscript><img src="/w.jpg"></noscript></p>',
      '![](https://mill.test/w.jpg)',
    ],
    [
      'a data URL image is replaced by its alt text',
      `<img src="data:image/png;base64,${'A'.repeat(900)}" alt="Yield by year">`,
      'Yield by year',
    ],
    ['an emoji image becomes text', 'Rye <img src="/e.png" alt="🌾">', 'Rye 🌾'],
    [
      'data URL placeholders and tracking pixels are omitted',
      'a<img src="data:image/png;base64,AAAA"><img src="/t.gif" width=1 height=1>',
      'a',
    ],
  ]);

  test('links and images can be disabled', async () => {
    assert.equal(
      await convertToMarkdown('<a href="/a">Oats <img src="/o.png"></a>', { links: false, images: false }),
      'Oats',
    );
  });
});

describe('lists', () =>
  defineConversionTests([
    ['nested lists with a start attribute', '<ol start=9><li>a<ul><li>b</ul><li>c</ol>', '9. a\n   - b\n10. c'],
    ['a list directly in a list', '<ul><li>a</li><ul><li>b</li></ul></ul>', '- a\n  - b'],
    ['unclosed items and formatting', '<ul><li><b>a<li>b</ul>', '- **a**\n- b'],
    [
      'blocks in an item',
      '<ol><li><p>a</p><pre>x\n  y</pre></li><li>b</li></ol>',
      '1. a\n\n   ```\n   x\n     y\n   ```\n2. b',
    ],
    [
      'adjacent ordered lists use different delimiters',
      '<ol><li>a</ol><ol><li>b</ol><ol><li>c</ol>',
      '1. a\n\n1) b\n\n1. c',
    ],
    ['task list items', '<ul><li><input type=checkbox checked> a<li><input type=checkbox> b</ul>', '- [x] a\n- [ ] b'],
    [
      'definition lists',
      '<dl><dt>Bran<dd>The husk.<dt>Germ<dd>The seed.</dl>',
      '**Bran**\n\nThe husk.\n\n**Germ**\n\nThe seed.',
    ],
    ['nested block quotes', '<blockquote><p>a</p><blockquote>b</blockquote></blockquote>', '> a\n>\n> > b'],
  ]));

describe('code', () =>
  defineConversionTests([
    [
      'the fence is longer than any backtick run in the code',
      '<pre><code class="lang-md">```\n*a*\n```</code></pre>',
      '````md\n```\n*a*\n```\n````',
    ],
    [
      'the language can be on a wrapper',
      '<div class="highlight-python"><div class="highlight"><pre>\n  a</pre></div></div>',
      buildFencedCode('  a', 'python'),
    ],
    [
      'lines as elements',
      '<pre><div>if a:</div><div><br></div><div>&nbsp; b</div></pre>',
      buildFencedCode('if a:\n\n  b'),
    ],
    [
      'lines as spans with no newlines',
      '<pre><code><span class="line">a</span><span class="line"></span><span class="line"> b</span></code></pre>',
      buildFencedCode('a\n\n b'),
    ],
    [
      'inline line numbers',
      '<pre class="line-numbers"><span class="linenos">1</span>a = <span>1</span>\n<span class="linenos">2</span>  b</pre>',
      buildFencedCode('a = 1\n  b'),
    ],
    [
      'a gutter column',
      '<table><tr><td><pre>1\n2</pre></td><td><pre><code data-lang="go">a\n\tb</code></pre></td></tr></table>',
      buildFencedCode('a\n\tb', 'go'),
    ],
    [
      'a row for each line',
      '<table>\n<tr><td class="blob-num">1</td> <td class="blob-code">a</td></tr>\n<tr><td class="blob-num">2</td><td class="blob-code">  7</td></tr></table>',
      buildFencedCode('a\n  7'),
    ],
  ]));

describe('tables', () =>
  defineConversionTests([
    [
      'rowspan and colspan preserve column alignment',
      '<table><tr><th>A<th>B<th>C<tr><td>1<td rowspan=2>2<td>3<tr><td>4<td>5<tr><td colspan=2>6<td>7</table>',
      '| A | B | C |\n| --- | --- | --- |\n| 1 | 2 | 3 |\n| 4 | 2 | 5 |\n| 6 |  | 7 |',
    ],
    [
      'no header row',
      '<table><caption>Sacks</caption><tr><th>Rye<td>4<tr><th>Oats<td>9</table>',
      'Sacks\n\n|  |  |\n| --- | --- |\n| Rye | 4 |\n| Oats | 9 |',
    ],
    [
      'blocks and pipes in cells',
      '<table><tr><th>A<th>B<tr><td><p>a|b</p><ul><li>c<li>d</ul><td><pre>x | y\nz</pre></table>',
      '| A | B |\n| --- | --- |\n| a\\|b<br>- c<br>- d | `x \\| y`<br>`z` |',
    ],
    [
      'a single-column table is split at a code block',
      '<table><thead><tr><th>F<tbody><tr><td>a<pre>x</pre><tr><td>b</table>',
      `| F |\n| --- |\n| a |\n\n${buildFencedCode('x')}\n\n| F |\n| --- |\n| b |`,
    ],
    [
      'a layout table is unwrapped, and a nested data table is preserved',
      '<table><tr><td>Menu<td><h1>Rye</h1><table><tr><th>A<th>B<tr><td>1<td>2</table></table>',
      'Menu\n\n# Rye\n\n| A | B |\n| --- | --- |\n| 1 | 2 |',
    ],
    [
      'an unmatched end tag does not close elements outside its cell',
      '<div><table><tr><th>A</div><th>B<tr><td>1<td>2</table></div>',
      '| A | B |\n| --- | --- |\n| 1 | 2 |',
    ],
  ]));

describe('footnotes and math', () =>
  defineConversionTests([
    [
      'a footnote',
      '<p>Rye<sup id="r1"><a href="#n1">[1]</a></sup>.</p><ol><li id="n1">A grass. <a href="#r1">↩</a></li></ol>',
      'Rye[^1].\n\n[^1]: A grass.',
    ],
    [
      'a footnote reference without a definition remains a link',
      '<p>Rye<sup><a href="#n1">[1]</a></sup></p>',
      'Rye[[1]](https://mill.test/guides/rye.html#n1)',
    ],
    [
      'KaTeX',
      'so <span class="katex"><span class="katex-mathml"><math><semantics><mi>x</mi><annotation encoding="application/x-tex">x_1</annotation></semantics></math></span><span class="katex-html">x1</span></span>',
      'so $x_1$',
    ],
    [
      'MathJax 2',
      '<p><span class="MathJax_Preview">a2</span><script type="math/tex; mode=display">a^2</script></p>',
      '$$a^2$$',
    ],
    ['MathML without a TeX annotation', '<math><mfrac><mi>a</mi><mi>b</mi></mfrac></math>', '$\\frac{a}{b}$'],
    [
      'unrendered TeX on a page that loads MathJax',
      '<script src="/mathjax.js"></script><p>The ratio of the two wheels is \\(a_1 * b_1\\)</p>',
      'The ratio of the two wheels is $a_1 * b_1$',
    ],
  ]));

const parser = new MarkdownIt({ html: true });
const renderToText = (source) =>
  parseHTML(`<html><body>${parser.render(source)}</body></html>`).document.body.textContent;
const stripWhitespace = (text) => text.replace(/\s/g, '');

test('Markdown from random HTML renders to the extracted text', async () => {
  const fragments = [
    ...'* ** _ ` \\ [ ] ( ) ! # - + ~ ~~ = | : . " 1. a b 字 &lt; &gt; &amp; amp; <br> <p> <li>'.split(' '),
    ...['b', 'i', 'code', 'del', 'h2', 'ul'].flatMap((tag) => [`<${tag}>`, `</${tag}>`]),
    ...'<a href="/x">,</a>, , ,word'.split(','),
  ];
  let seed = 1;
  const pickRandom = () => {
    seed = (seed * 48_271) % 2_147_483_647;
    return fragments[seed % fragments.length];
  };
  for (let iteration = 0; iteration < 2000; iteration++) {
    const html = `<html><body><p>start</p>${Array.from({ length: 12 }, pickRandom).join('')}`;
    const result = await extractContent(html, { mode: 'full', extras: ['text'] });
    assert.equal(
      stripWhitespace(renderToText(result.markdown)),
      stripWhitespace(result.text),
      `${html}\n${result.markdown}`,
    );
  }
});

test('escapeMarkdown output renders as the original text', () => {
  for (const text of ['- a', '2) b', '> c', '*d* `e` <f> &amp;', '[g]: /h', '---']) {
    assert.equal(renderToText(escapeMarkdown(text)).trim(), text);
  }
});

test('randomly nested emphasis leaves no literal delimiter', async () => {
  let seed = 1;
  const pickRandom = (items) => {
    seed = (seed * 48_271) % 2_147_483_647;
    return items[seed % items.length];
  };
  const generatePhrase = (depth) =>
    Array.from({ length: pickRandom([1, 2, 3]) }, () => {
      const tag = depth > 0 && pickRandom(['b', 'i', 'b', 'i', 's', 'sup', 'code', '', '', '', '']);
      return tag ? `<${tag}>${generatePhrase(depth - 1)}</${tag}>` : pickRandom(['a', 'b', ' ', '.', '(', '字']);
    }).join('');
  for (let iteration = 0; iteration < 2000; iteration++) {
    const html = `<p>x ${generatePhrase(3)}`;
    assert.doesNotMatch(parser.render(await convertToMarkdown(html)), /[*~]/, html);
  }
});

describe('ARIA roles, CSS and other presentational markup', () =>
  defineConversionTests([
    [
      'an ARIA table',
      '<div role="table"><div role="row"><span role="columnheader">A</span><span role="columnheader">B</span></div><div role="row"><span role="cell">1</span><span role="cell">2</span></div></div>',
      '| A | B |\n| --- | --- |\n| 1 | 2 |',
    ],
    [
      'table cells that contain only an icon',
      '<table><tr><th>A<th>B<th>C<tr><td><svg><title>Yes</title></svg><td><i title="No"></i><td><input type="checkbox" checked></table>',
      '| A | B | C |\n| --- | --- | --- |\n| Yes | No | [x] |',
    ],
    ['list items with a value attribute', '<ol><li>a<li value="7">b<li>c</ol>', '1. a\n7. b\n8. c'],
    ['a reversed list', '<ol reversed><li>a<li>b</ol>', '2. a\n1. b'],
    [
      'newlines preserved by white-space: pre-wrap',
      '<div style="white-space: pre-wrap">a\nb\n\nc</div>',
      'a  \nb\n\nc',
    ],
    ['a source line break in Chinese text', '<p>水车\n  小屋</p>', '水车小屋'],
    ['the children of a flex row', '<div style="display:flex"><span>rye</span><span>oats</span></div>', 'rye oats'],
    ['a button in a sentence', '<p>Press <button>Save</button> now.</p>', 'Press Save now.'],
    ['a button in a link', '<a href="/f"><button>Get it</button></a>', '[Get it](https://mill.test/f)'],
    ['a read-only text area', '<textarea readonly>a\n b</textarea>', buildFencedCode('a\n b')],
    [
      'two code elements in one pre',
      '<pre><code class="language-js">a</code><code class="language-js">b</code></pre>',
      buildFencedCode('a\nb', 'js'),
    ],
    [
      'a directory listing',
      '<pre><a href="a.txt">a.txt</a>  1K\n<a href="b/">b/</a>  -</pre>',
      '[a.txt](https://mill.test/guides/a.txt) 1K  \n[b/](https://mill.test/guides/b/) -',
    ],
    [
      'an embedded media player',
      '<iframe src="/embed/1" title="Tour"></iframe><video autoplay src="/v.mp4"></video>',
      '[Tour](https://mill.test/embed/1)',
    ],
    [
      'a lazy-loaded image next to a loaded image',
      '<p><img src="/a.png"><img src="data:,"><noscript><img src="/b.png"></noscript></p>',
      '![](https://mill.test/a.png)![](https://mill.test/b.png)',
    ],
    [
      'a collapsed accordion panel',
      '<h3><button aria-expanded="false">Why?</button></h3><div hidden>Frost.</div>',
      '### Why?\n\nFrost.',
    ],
    ['a formula image with TeX alt text', '<img class="latex" alt="x^2" src="/f.png">', '$x^2$'],
    [
      'single-dollar delimiters configured for MathJax',
      `<script>MathJax = { tex: { inlineMath: [['$', '$']] } }</script><p>$a*b$ costs $5 or $6</p>`,
      '$a*b$ costs $5 or $6',
    ],
    [
      'text hidden by CSS',
      '<style>.x{display:none}</style><p>a</p><p class="x">b</p><p style="font-size:0">c</p>',
      'a',
    ],
    [
      'hidden text that a media query can display',
      '<style>.x{display:none}@media (min-width:9em){.x{display:block}}</style><p class="x">b</p>',
      'b',
    ],
    [
      'hidden text that a script can display',
      '<style>#x{display:none}</style><p id="x">b</p><script>show("x")</script>',
      'b',
    ],
  ]));
