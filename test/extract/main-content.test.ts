import assert from 'node:assert/strict';
import { describe, test } from 'node:test';
import { extractContent, buildPageHtml, buildParagraphs } from './fixture.ts';

const repeatHtml = (count, buildItem) => Array.from({ length: count }, (_, index) => buildItem(index + 1)).join('');
const buildLinkList = (label, count) =>
  `<ul>${repeatHtml(count, (itemNumber) => `<li><a href="/${itemNumber}">${label} ${itemNumber}</a></li>`)}</ul>`;

/**
 * Builds a page without landmarks or meaningful class names. All text outside `mainHtml` contains `boilerplateWord`.
 */
function buildUnlabeledPageHtml(mainHtml, boilerplateWord = 'BOILERPLATE') {
  return `<html><head><title>Ledger</title></head><body><div><div>${buildLinkList(boilerplateWord, 12)}</div>
    <div><div>${mainHtml}</div><div><h3>${boilerplateWord}</h3>${buildLinkList(`${boilerplateWord} ${boilerplateWord}`, 8)}</div></div>
    <div>${buildLinkList(boilerplateWord, 10)}<p>© 2026 ${boilerplateWord}</p></div></div></body></html>`;
}

async function assertContent(html, { expected, forbiddenPattern = /BOILERPLATE/, options }) {
  const { markdown } = await extractContent(html, options);
  for (const text of expected) assert.ok(markdown.includes(text), `${text} is missing from:\n${markdown}`);
  assert.doesNotMatch(markdown, forbiddenPattern);
}

describe('without landmarks', () => {
  const article = `<h1>Ledger</h1>${buildParagraphs(6)}<h2>Tally</h2><table><tr><th>Farm<th>Sacks<tr><td>Ash<td>4</table>
    <pre>tally --all</pre><img src="/wheel.jpg" alt="Wheel">${buildParagraphs(6, 6)}`;
  const articleFragments = ['# Ledger', 'week 1 ', '## Tally', '| Ash | 4 |', 'tally --all', '![Wheel]', 'week 12 '];

  test('a complete article is extracted', () =>
    assertContent(buildUnlabeledPageHtml(article), { expected: articleFragments }));

  test('article mode extracts the article with Readability', () =>
    assertContent(buildUnlabeledPageHtml(article), {
      expected: articleFragments.slice(1),
      options: { mode: 'article' },
    }));

  test('full mode keeps the boilerplate', () =>
    assertContent(buildUnlabeledPageHtml(article), {
      expected: [...articleFragments, 'BOILERPLATE 1'],
      forbiddenPattern: /<table/,
      options: { mode: 'full' },
    }));

  test('a long article is not truncated', () => {
    const sections = repeatHtml(
      80,
      (itemNumber) => `<h2>Year ${itemNumber}</h2>${buildParagraphs(2, itemNumber * 2)}<div>Photo ${itemNumber}</div>`,
    );
    return assertContent(buildUnlabeledPageHtml(`<h1>Ledger</h1>${sections}`), {
      expected: ['## Year 1\n', '## Year 80', 'week 162 '],
    });
  });

  test('a short article in a layout table is extracted', () => {
    const html = `<table><tr><td>${buildLinkList('BOILERPLATE', 6)}<td><h1>Ledger</h1>${buildParagraphs(2)}</table>`;
    return assertContent(html, { expected: ['# Ledger', 'week 1 ', 'week 2 '] });
  });

  test('every post of a thread is extracted', () => {
    const posts = repeatHtml(
      6,
      (itemNumber) =>
        `<div class="a"><div><a href="/u/${itemNumber}">miller${itemNumber}</a></div><div>${buildParagraphs(1, itemNumber)}</div></div>`,
    );
    return assertContent(buildUnlabeledPageHtml(`<h1>Ledger</h1>${posts}`), {
      expected: [2, 3, 4, 5, 6, 7].map((itemNumber) => `week ${itemNumber} `),
    });
  });

  test('every product card of a collection page is extracted', () => {
    const cards = repeatHtml(
      24,
      (itemNumber) =>
        `<div class="a"><a href="/p/${itemNumber}"><img src="/${itemNumber}.jpg"><h3>Stoneground rye flour no. ${itemNumber}</h3></a><div>$${itemNumber}.50</div></div>`,
    );
    return assertContent(buildUnlabeledPageHtml(`<h1>Ledger</h1><div>${cards}</div>`), {
      expected: ['flour no. 1]', '$1.50', 'flour no. 24]', '$24.50', '/24.jpg'],
    });
  });

  for (const [language, sentence, boilerplateWord] of [
    ['Chinese', '水车每天清晨开始转动，磨坊主把各家送来的麦子分开研磨，并把重量记在门边的账本上。', '栏目'],
    ['Japanese', '水車は毎朝回り始め、粉屋は農家ごとに麦を挽いて、その重さを戸口の帳簿に書き留めます。', '目次'],
    ['Arabic', 'تدور الساقية كل صباح، ويطحن الطحان قمح كل مزرعة على حدة، ثم يكتب الوزن في الدفتر قرب الباب.', 'قسم'],
    ['Hebrew', 'גלגל המים מסתובב בכל בוקר, והטוחן טוחן את החיטה של כל משק בנפרד ורושם את המשקל בפנקס.', 'מדור'],
  ]) {
    test(`an article in ${language} is extracted`, () => {
      const html = buildUnlabeledPageHtml(
        `<h1>${sentence.slice(0, 6).trim()}</h1>${repeatHtml(14, (itemNumber) => `<p>(${itemNumber}) ${sentence}${sentence}</p>`)}`,
        boilerplateWord,
      );
      return assertContent(html, {
        expected: [`# ${sentence.slice(0, 4)}`, `(1) ${sentence}`, `(14) ${sentence}`],
        forbiddenPattern: new RegExp(boilerplateWord),
      });
    });
  }
});

describe('inside a landmark', () => {
  const forbiddenPattern = /Front page|Terms of sale/;

  for (const count of [1, 12]) {
    test(`among ${count * 2} paragraphs, boilerplate class names and a form element do not exclude content`, () => {
      const classNames = [
        'share',
        'comment',
        'sidebar',
        'ad',
        'cookie',
        'footer',
        'menu',
        'related',
        'modal',
        'hidden',
      ];
      const sections = classNames.map(
        (name, index) =>
          `<div class="${name}-notes" id="${name}"><p>The ${name} of the farm was settled in spring ${index}, as agreed.</p></div>`,
      );
      const html = buildPageHtml(
        `<form><h1>Ledger</h1>${buildParagraphs(count)}${sections.join('')}${buildParagraphs(count, count)}</form>`,
      );
      return assertContent(html, { expected: classNames.map((name) => `The ${name} of the farm`), forbiddenPattern });
    });
  }

  test('a table of contents is content', async () => {
    for (const tag of ['div', 'nav']) {
      await assertContent(buildPageHtml(`<h1>Manual</h1><${tag}>${buildLinkList('Chapter', 90)}</${tag}>`), {
        expected: ['[Chapter 1]', '[Chapter 90]'],
        forbiddenPattern,
      });
    }
  });

  test('a heading above the landmark is kept', () => {
    const html = `<nav>${buildLinkList('BOILERPLATE', 5)}</nav><header><h1>Ledger</h1></header><main>${buildParagraphs(12)}</main>`;
    return assertContent(html, { expected: ['# Ledger', 'week 12 '] });
  });

  test('collapsed accordion panels are kept with their headings', () => {
    const collapsedHtml =
      '<h3><button aria-controls="a">Is it organic?</button></h3><div id="a" hidden>Since the flood.</div><details><summary>Bags</summary>Paper.</details>';
    return assertContent(buildPageHtml(buildParagraphs(2) + collapsedHtml), {
      expected: ['### Is it organic?', 'Since the flood.', '**Bags**\n\nPaper.'],
      forbiddenPattern,
    });
  });

  test('referenced footnotes are kept', () => {
    const html = buildPageHtml(
      `<h1>Ledger</h1>${buildParagraphs(12)}<p>As the deed says.<sup><a href="#n">1</a></sup></p>`,
      {
        after: '<footer><p id="n">Deed of 1804.</p></footer>',
      },
    );
    return assertContent(html, { expected: ['says.[^1]', '[^1]: Deed of 1804.'], forbiddenPattern });
  });
});

describe('cookie banners', () => {
  for (const banner of [
    '<div class="x1"><p>We use cookies to improve this site.</p><div><button>Accept all</button><button>Settings</button></div></div>',
    '<div id="consent"><h2>Ihre Wahl</h2><p>Wir verwenden Cookies.</p><a href="/ok">Alle akzeptieren</a></div>',
    '<div role="dialog"><p>当サイトはクッキーを使用します。</p><button>同意する</button></div>',
  ]) {
    test(`are removed in every mode: ${banner.slice(0, 20)}`, async () => {
      for (const mode of ['main', 'full']) {
        await assertContent(buildPageHtml(buildParagraphs(2) + banner), {
          expected: ['week 2 '],
          forbiddenPattern: /cookie|クッキー|Wahl/i,
          options: { mode },
        });
      }
    });
  }

  test('a recipe and a cookie policy are not banners', () => {
    const html = buildPageHtml(
      '<h1>Cookies</h1><div class="cookie"><p>These cookies use rye.</p><button>Print</button></div><div id="cookie-policy">This site uses one cookie.</div>',
    );
    return assertContent(html, { expected: ['use rye', 'uses one cookie'] });
  });
});

describe('content boundaries', () => {
  test('Prev/Next pagers are removed, and a sentence with such links is kept', () => {
    const pagerHtml =
      '<table><tr><th colspan="3">Part B. Stones<tr><td><a href="a.html">Prev</a><td><a href="/">Up</a><td><a href="c.html">Next</a></table>';
    const sentence = '<p>Turn pages with <a href="a.html">Previous</a> and <a href="c.html">Next</a>.</p>';
    return assertContent(`${pagerHtml}<h2>Dressing</h2>${buildParagraphs(2)}${sentence}${pagerHtml}`, {
      expected: ['Dressing', 'Turn pages'],
      forbiddenPattern: /Part B|Up/,
    });
  });

  test('an element with class footer is removed if it follows the main landmark', () => {
    const after = `<div class="footer">${'Copyright of the mill, which is run by a trust and lives on gifts. '.repeat(4)}</div>`;
    return assertContent(buildPageHtml(`<h1>Rye</h1>${buildParagraphs(1)}`, { after }), {
      expected: ['week 1 '],
      forbiddenPattern: /Copyright/,
    });
  });

  test('the lead above the main landmark is kept, and a link sidebar inside it is removed', () =>
    assertContent(
      `<div><h1>Rye</h1><p>A hardy grain.</p></div><main>${buildParagraphs(2)}<aside><h2>Related</h2><a href="/o">Oats</a></aside></main>`,
      { expected: ['A hardy grain'], forbiddenPattern: /Related|Oats/ },
    ));

  test('an image-only page returns the image', async () =>
    assert.equal(
      (await extractContent(buildPageHtml('<img src="/w.png" alt="Wheel">'))).markdown,
      '![Wheel](https://mill.test/w.png)',
    ));

  test('a cookie policy with an "Allow cookies" help link is not a banner', () =>
    assertContent(
      buildPageHtml(
        '<h1>Privacy</h1><div id="cookies"><p>This site uses one cookie.</p><ul><li><a href="/h">Allow cookies in Firefox</a></ul></div>',
      ),
      { expected: ['uses one cookie'] },
    ));
});

test('a standalone page keeps rows that resemble a menu', async () => {
  const buildRow = (itemNumber) =>
    `<div><button aria-expanded="false"><span>GET</span><a href="#/sacks/${itemNumber}">/sacks/${itemNumber}</a><div>Weigh sack ${itemNumber}</div></button></div>`;
  const html = `<title>API</title><div><div><h2>API</h2>${buildParagraphs(8)}</div><div>${repeatHtml(12, buildRow)}</div></div>`;
  await assertContent(html, { expected: ['week 8 ', 'Weigh sack 1', 'Weigh sack 12'] });
});

describe('around an article', () => {
  const buildComment = (itemNumber) =>
    `<li class="comment"><div class="comment-author">reader${itemNumber}</div><div class="comment-body"><p>I toured the
    mill ${itemNumber} times last summer, and I still think that the REPLY from the trust about the sluice was too slow.</p></div></li>`;
  const commentsHtml = `<ol class="comment-list">${repeatHtml(8, buildComment)}</ol>`;
  const buildTeaser = (itemNumber) =>
    `<div class="teaser"><a href="/s/${itemNumber}"><img src="/${itemNumber}.jpg"></a><h3><a href="/s/${itemNumber}">BOILERPLATE story ${itemNumber}</a></h3>
    <p>The BOILERPLATE ferry will run ${itemNumber} more times a day from April, the council said after a long meeting …</p></div>`;

  for (const [language, comments, related, newsletter] of [
    ['English', '8 comments', 'Related stories', 'Subscribe to our newsletter'],
    ['German', '8 Kommentare', 'Mehr zum Thema', 'Newsletter abonnieren'],
    ['Spanish', '8 comentarios', 'Noticias relacionadas', 'Suscríbete al boletín'],
  ]) {
    test(`the byline, share bar, newsletter box, teasers and comments are removed: ${language}`, () => {
      const html =
        buildPageHtml(`<article><h1>Rye</h1><div class="byline"><a href="/a">BOILERPLATE Writer</a> <time>3.4.2026</time></div>
        <div class="entry-content">${buildParagraphs(7)}</div>
        <div class="share"><a href="https://social.test/s">BOILERPLATE Facebook</a></div>
        <div class="newsletter"><h3>${newsletter}</h3><p>BOILERPLATE, every Friday.</p><input type="email"></div></article>
        <div class="related"><h2>${related}</h2>${repeatHtml(4, buildTeaser)}</div>
        <div id="comments"><h2>${comments}</h2>${commentsHtml}</div>`);
      return assertContent(html, {
        expected: ['# Rye', 'week 1 ', 'week 7 '],
        forbiddenPattern: new RegExp(`BOILERPLATE|REPLY|${comments}|${related}|${newsletter}`),
      });
    });
  }

  test('on a question page, the comments are the content', () => {
    const head = '<script type="application/ld+json">{"@type":"DiscussionForumPosting"}</script>';
    const html = buildPageHtml(
      `<h1>Rye</h1><div class="post"><p>Has anyone toured the mill, and is the sluice repaired yet?</p></div>
      <div id="comments">${commentsHtml}</div>`,
      { head },
    );
    return assertContent(html, { expected: ['Has anyone', 'mill 1 times', 'mill 8 times'] });
  });

  test('a labeled link to another article is removed, and a sentence with a link is kept', () => {
    const crossLink = '<p><b>Read more:</b> <a href="/ferry">BOILERPLATE ferry will run more often from April</a></p>';
    const sentence = '<p>The trust has <a href="/plan">published its plan for the repair of the sluice</a>.</p>';
    const html = buildUnlabeledPageHtml(
      `<h1>Ledger</h1>${buildParagraphs(4)}${crossLink}${buildParagraphs(2, 4)}${sentence}${buildParagraphs(4, 6)}`,
    );
    return assertContent(html, { expected: ['week 10 ', 'published its plan'] });
  });

  test('an image in the body is kept with or without its caption', () => {
    const figure =
      '<figure class="wp-caption"><img src="/wheel.jpg" alt="Wheel"><figcaption class="credit">Photo: © Trust</figcaption></figure>';
    const html = buildUnlabeledPageHtml(`<h1>Ledger</h1>${buildParagraphs(5)}${figure}${buildParagraphs(5, 5)}`);
    return assertContent(html, { expected: ['![Wheel]'] });
  });
});

describe('the body of a manual', () => {
  const buildSection = (name) => `<h2 id="${name}">${name} <a class="header-anchor" href="#${name}"></a></h2>
    <div class="${name}"><div>Option ${name}</div><div><a href="/types">Type of ${name}</a></div></div>
    <div class="${name}-sample"><pre><code>mill --${name}</code></pre></div>
    <div class="warning custom-block"><p>Subscribe to ${name} events first.</p></div>
    <ul><li><a href="/${name}">More on ${name}</a></ul>
    <table><tr><th>Flag<th>Default<tr><td><a href="/f">${name}.enabled</a><td>no</table>`;
  const names = ['cookie', 'share', 'related', 'comments', 'footer'];
  const manualHtml = `<h1>Options</h1>${buildParagraphs(3)}${names.map(buildSection).join('')}`;
  const expected = names.flatMap((name) => [
    `## ${name}`,
    `Option ${name}`,
    `Type of ${name}`,
    `mill --${name}`,
    `Subscribe to ${name} events`,
    `More on ${name}`,
    `${name}.enabled`,
  ]);

  test('every block is kept without landmarks', () => assertContent(buildUnlabeledPageHtml(manualHtml), { expected }));

  test('every block is kept in a landmark, without the table of contents and a single Previous link', () => {
    const contents = `<div><ul>${names.map((name) => `<li><a href="#${name}">BOILERPLATE ${name}</a>`).join('')}</ul></div>`;
    const pager = '<footer><div><a rel="prev" href="/i">Previous<br>BOILERPLATE</a></div></footer>';
    return assertContent(buildPageHtml(`<article><div>${manualHtml}</div>${pager}</article>${contents}`), { expected });
  });

  test('a short page is kept without its table of contents', () => {
    const contents = '<div><ul><li><a href="#a">BOILERPLATE one</a><li><a href="#b">BOILERPLATE two</a></ul></div>';
    const html = buildPageHtml(
      `<div><article><h1>Rye</h1>${buildParagraphs(2)}<pre>mill</pre></article></div>${contents}`,
    );
    return assertContent(html, { expected: ['week 2 ', 'mill'] });
  });
});

test('a list article keeps its table and its long list of links', () => {
  const rows = repeatHtml(
    40,
    (year) => `<tr><td>${1900 + year}<td><a href="/m/${year}">Miller of the year ${year}</a>`,
  );
  const html = buildUnlabeledPageHtml(
    `<h1>Ledger</h1>${buildParagraphs(5)}<h2>Millers</h2><table><tr><th>Year<th>Name${rows}</table>
    <h2>Mills</h2>${buildLinkList('Watermill in the valley', 60)}`,
  );
  return assertContent(html, { expected: ['## Millers', 'year 40]', '## Mills', 'valley 60]'] });
});

test("a product's options are kept with its price", () => {
  const html = buildUnlabeledPageHtml(
    `<h1>Ledger</h1><div class="price">$24.95</div><form action="/cart"><div><label>Size</label>
    <select name="size"><option>1 kg<option>5 kg</select></div><button>Add to cart</button></form>
    <div class="description">${buildParagraphs(8)}</div>`,
  );
  return assertContent(html, { expected: ['$24.95', '1 kg, 5 kg', 'week 8 '] });
});
