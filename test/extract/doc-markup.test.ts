import assert from 'node:assert/strict';
import { describe, test } from 'node:test';
import { buildPageHtml, buildParagraphs, defineConversionTests, extractContent } from './fixture.ts';

const labeledPanels = '**Wind**\n\nSails\n\n**Water**\n\nWheel';

describe('tabs', () => {
  defineConversionTests([
    [
      'labels that reference their panels',
      '<div role="tablist"><button role="tab" aria-controls="a">Wind</button><button role="tab" aria-controls="b">Water</button></div><div id="a">Sails</div><div id="b" hidden>Wheel</div>',
      labeledPanels,
    ],
    [
      'ARIA tabs without ids',
      '<ul role="tablist"><li role="tab">Wind<li role="tab">Water</ul><div><div role="tabpanel">Sails</div><div role="tabpanel" hidden>Wheel</div></div>',
      labeledPanels,
    ],
    [
      'radio button labels',
      '<div class="tabbed-labels"><label>Wind</label><label>Water</label></div><div><div>Sails</div><div>Wheel</div></div>',
      labeledPanels,
    ],
    [
      'labels between the panels',
      '<label class="sd-tab-label">Wind</label><div>Sails</div><label class="sd-tab-label">Water</label><div>Wheel</div>',
      labeledPanels,
    ],
    [
      'only the selected panel is in the page',
      '<div role="tablist"><a role="tab">Wind</a><a role="tab" aria-selected="true">Water</a></div><div role="tabpanel">Wheel</div>',
      '**Water**\n\nWheel',
    ],
    [
      'a label that its panel repeats',
      '<ul class="nav-tabs"><li><a href="#a">Wind</a></ul><div id="a"><h2>Wind</h2>Sails</div>',
      '## Wind\n\nSails',
    ],
    [
      'tabs that link to other pages',
      '<div class="tabs"><a href="/a">Wind</a></div><div><div>Sails</div></div>',
      '[Wind](https://mill.test/a)\n\nSails',
    ],
  ]);

  test('content selection retains the label of each retained panel', async () => {
    const tabs = `<div class="tabs"><label>Wind</label><label>Water</label></div><div><div>${buildParagraphs(2, 2)}</div><div>${buildParagraphs(2, 4)}</div></div>`;
    const { markdown } = await extractContent(buildPageHtml(buildParagraphs(2) + tabs));
    assert.match(markdown, /\*\*Wind\*\*\n\nIn week 3 [^]*\*\*Water\*\*\n\nIn week 5 /);
  });
});

describe('admonitions', () =>
  defineConversionTests([
    [
      'a title',
      '<aside class="starlight-aside starlight-aside--danger"><p class="title">Dust</p><p>No flames.</p></aside>',
      '> [!CAUTION]\n> **Dust**\n>\n> No flames.',
    ],
    [
      'a title that repeats the type',
      '<div class="tip"><h3 class="title">Tip</h3><p>Sift.</p></div>',
      '> [!TIP]\n> Sift.',
    ],
    [
      'a layout table',
      '<div class="admonitionblock note"><table><tr><td><div class="title">Note</div><td>Sift.</table></div>',
      '> [!NOTE]\n> Sift.',
    ],
    ['no title', '<div class="alert alert-warning">Wet floor.</div>', '> [!WARNING]\n> Wet floor.'],
    ['a class name alone is no admonition', '<div class="note">Per sack.</div>', 'Per sack.'],
  ]));

describe('code frames', () =>
  defineConversionTests([
    [
      'a title above line numbers',
      '<table class="highlighttable"><tr><th colspan="2" class="filename">mill.yml<tr><td class="linenos"><pre>1\n2</pre><td class="code"><pre>a: 1\nb: 2</pre></table>',
      '```text title="mill.yml"\na: 1\nb: 2\n```',
    ],
    [
      'a title with quotes above line numbers',
      '<table class="highlighttable"><tr><th colspan="2" class="filename">The "mill" key<tr><td class="linenos"><pre>1\n2</pre><td class="code"><pre>a: 1\nb: 2</pre></table>',
      'The "mill" key\n\n```\na: 1\nb: 2\n```',
    ],
    [
      'a language label and a gutter',
      '<div class="language-sh"><span class="lang">sh</span><pre>ls</pre><div aria-hidden="true">1<br></div></div>',
      '```sh\nls\n```',
    ],
    [
      'a caption for screen readers',
      '<figure><figcaption><span class="sr-only">Terminal window</span></figcaption><pre>ls</pre></figure>',
      '```\nls\n```',
    ],
    [
      'a sentence beside the code',
      '<div class="highlight"><p>Then run:</p><pre>ls</pre></div>',
      'Then run:\n\n```\nls\n```',
    ],
    [
      'changed lines',
      '<pre><span class="line">a</span>\n<span class="line diff remove">b</span>\n<span class="line diff add">c</span></pre>',
      '```diff\n a\n-b\n+c\n```',
    ],
  ]));

describe('math and diagrams', () =>
  defineConversionTests([
    [
      'delimited source without a math script',
      '<span class="arithmatex">\\(a_1\\)</span><div class="arithmatex">\\[\nb^2\n\\]</div>',
      '$a_1$\n\n$$b^2$$',
    ],
    [
      'source in an attribute',
      '<span class="math-inline" data-math="\\frac{a}{b}"><span class="katex">ba</span></span>',
      '$\\frac{a}{b}$',
    ],
    ['source in the title of a drawing', '<span class="math"><svg><title>x^2</title><path/></svg></span>', '$x^2$'],
    [
      'a numbered equation in a table',
      '<table><tr><td><math alttext="|a|=1"></math><td>(2)</table>',
      '$$|a|=1 \\tag{2}$$',
    ],
    [
      'Mermaid source',
      '<div class="mermaid">graph LR\n  A --> B[x<br>y]</div>',
      '```mermaid\ngraph LR\n  A --> B[x<br>y]\n```',
    ],
    [
      'rendered Mermaid with its source',
      '<div class="mermaid" data-mermaid-source="graph LR"><svg></svg></div>',
      '```mermaid\ngraph LR\n```',
    ],
    [
      'the labels of a drawing',
      '<svg><text>Clean</text><text>10</text><text><tspan>Grind</tspan><tspan>twice</tspan></text><foreignObject><p>Sift</p></foreignObject></svg>',
      '- Clean\n- Grind twice\n- Sift',
    ],
    [
      'a drawn flowchart without its source',
      '<div class="mermaid" data-mermaid-source="dryGrain"><svg aria-roledescription="flowchart-v2"><path class="flowchart-link" id="L_A_B_x_0" marker-end="url(#m)"/><g class="edgeLabel"><text>dry</text></g><g class="node" id="flowchart-A-0"><text>Grain</text></g><g class="node" data-id="B_x"><text>Mill</text></g></svg></div>',
      '```mermaid\nflowchart\n  A["Grain"]\n  B_x["Mill"]\n  A -->|"dry"| B_x\n```',
    ],
    ['a logo', 'Mill<svg><text>M</text></svg>', 'Mill'],
  ]));

describe('lists, notes and permalinks', () =>
  defineConversionTests([
    [
      'a permalink for screen readers',
      '<h2>Rye</h2><a href="#rye"><span class="sr-only">Section titled Rye</span></a>',
      '## Rye',
    ],
    [
      'wrapped and ARIA checkboxes',
      '<ul><li><span><b><input type="checkbox" checked></b>Rye</span><li><span role="checkbox" aria-checked="false"></span>Oats</ul>',
      '- [x] Rye\n- [ ] Oats',
    ],
    ['a lettered list', '<ol type="a" start="26"><li>Rye<li>Oats</ol>', '- z. Rye\n- aa. Oats'],
    [
      'Roman numerals from a stylesheet',
      '<style>.terms{list-style:upper-roman}</style><ol class="terms" start="4"><li>Rye</ol>',
      '- IV. Rye',
    ],
    [
      'a footnote in an attribute',
      '<p>Rye<sup title="Sown in <i>October</i>.">1</sup></p><p>Oats</p>',
      'Rye[^1]\n\nOats\n\n[^1]: Sown in October.',
    ],
    [
      'a small table in a cell',
      '<table><tr><td>A<td>1<tr><td>B<td><table><tr><td>x<td>2<tr><td>y<td>3</table><tr><td>C<td>4</table>',
      '|  |  |\n| --- | --- |\n| A | 1 |\n| B | x, 2<br>y, 3 |\n| C | 4 |',
    ],
  ]));
