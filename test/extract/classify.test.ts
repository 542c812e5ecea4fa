import assert from 'node:assert/strict';
import { describe, test } from 'node:test';
import { sampleText, buildAppShellHtml } from '../support/site.ts';
import { extractContent, buildPageHtml, buildParagraphs, extractBody, url } from './fixture.ts';

const bundleScript = '<script type="module" src="/assets/app.js"></script>';
const buildScriptedPageHtml = (mainHtml, head = '') => buildPageHtml(mainHtml, { head, after: bundleScript });
const introductionHtml = `<h1>Stock</h1>${`<p>${sampleText}</p>`.repeat(6)}`;
const teaserHtml =
  '<h1>A new wheel</h1><p>After three winters of repairs, we are replacing it. Here is what it costs and when we reopen.</p>';
const bodyHtml = `<p>${sampleText}</p>`.repeat(3);
const bodyJson = JSON.stringify({ post: { html: bodyHtml } }).replaceAll('<', String.raw`\u003c`);

describe('a browser is needed for', () => {
  for (const [name, expectedReason, html, overrides] of [
    ['an empty shell', 'empty_shell', buildAppShellHtml('start()')],
    [
      'a shell with a JavaScript notice in noscript',
      'empty_shell',
      `<noscript>This app needs JavaScript.</noscript><div id="root"></div>${bundleScript}`,
    ],
    [
      'a custom element',
      'empty_shell',
      `<html><body><mill-page><span slot="day">open on the first Monday of each month</span></mill-page>${bundleScript}`,
    ],
    ['an empty main inside navigation', 'empty_shell', buildScriptedPageHtml('')],
    [
      'an introduction above a list that a script fills',
      'empty_shell',
      buildPageHtml(
        `<h1>Stock</h1><p>${sampleText}</p><ul id="sacks"></ul><script>fetch('/s').then(show(document.querySelector('#sacks')))</script>`,
      ),
    ],
    ['a skeleton', 'loading_skeleton', buildScriptedPageHtml('<h1>Orders</h1><div class="skeleton-row"></div>')],
    [
      'a skeleton above a long footer',
      'loading_skeleton',
      buildPageHtml('<p>Loading…</p>', { after: `<div>${buildParagraphs(12)}</div>${bundleScript}` }),
    ],
    [
      'a loading message in Japanese',
      'loading_skeleton',
      buildScriptedPageHtml('<h1>注文の一覧</h1><p>読み込み中…</p>'),
    ],
    ['a script redirect', 'script_redirect', '<p>Taking you there.</p><script>window.location.href = "/new"</script>'],
    ['a hash route', 'hash_route', buildScriptedPageHtml(buildParagraphs(12)), { url: `${url}#/sieving` }],
    [
      'a template with unrendered placeholders',
      'unfilled_template',
      buildScriptedPageHtml('<h1>{{ product.name }}</h1><p>In stock at the mill shop: {{ count }}</p>'),
    ],
    ...[
      ['an empty grid', 'empty_container', '<div class="product-grid"></div>'],
      ['an empty last element with an id', 'empty_container', '<div id="out"></div>'],
      [
        'an element that an inline script fills',
        'empty_container',
        `<div class="x"></div><p>End</p><script>document.querySelector('.x').innerHTML = rows</script>`,
      ],
      ['an aria-busy element', 'loading_skeleton', '<div aria-busy="true"></div>'],
      ['a spinner', 'loading_skeleton', '<div class="spinner"></div>'],
      ['a placeholder', 'unfilled_template', '<p>Price: {{ price }}</p>'],
      ['a placeholder beside code', 'unfilled_template', '<code>rye</code><p>{{ stock.count }} sacks</p>'],
      [
        'a list that grows on scroll',
        'infinite_scroll',
        `<ul id="sacks">${'<li>A sack of rye flour</li>'.repeat(20)}</ul><script>onscroll = () => sacks.append(row)</script>`,
      ],
      [
        'a large cross-origin frame',
        'framed_content',
        '<iframe src="https://jobs.test/" width="100%" height="800"></iframe>',
      ],
    ].map(([name, reason, html]) => [
      `a long introduction and ${name}`,
      reason,
      buildScriptedPageHtml(introductionHtml + html),
    ]),
    [
      'a heading and a cross-origin frame',
      'framed_content',
      buildPageHtml('<h1>Jobs</h1><iframe src="https://jobs.test/" class="board"></iframe>'),
    ],
    [
      'a teaser with an empty body',
      'empty_container',
      buildScriptedPageHtml(`${teaserHtml}<div class="post-body"></div>`),
    ],
    [
      'a teaser with its body in JSON',
      'hydration_data',
      buildScriptedPageHtml(`${teaserHtml}<script type="application/json">${bodyJson}</script>`),
    ],
    [
      'a teaser with its body in a state variable',
      'hydration_data',
      buildScriptedPageHtml(`${teaserHtml}<script>window.__STATE__ = ${bodyJson}</script>`),
    ],
    [
      'a frameset',
      'framed_content',
      '<html><frameset><frame src="menu.html"><frame src="text.html"></frameset></html>',
    ],
  ]) {
    test(name, async () => assert.equal((await extractBody(html, overrides)).needsBrowser, expectedReason));
  }
});

describe('no browser is needed for', () => {
  for (const [name, html, overrides] of [
    [
      'a server-rendered page full of scripts',
      buildScriptedPageHtml(`${buildParagraphs(4)}<div id="comments">Loading…</div>`, bundleScript.repeat(30)),
    ],
    ['a short page', '<h1>Closed</h1>'],
    ['a short page with a script', buildScriptedPageHtml('<h1>Opening hours</h1><p>Weekdays from nine to four.</p>')],
    [
      'a short page with an analytics script',
      '<h1>Closed</h1><script src="https://plausible.test/js/script.js"></script>',
    ],
    [
      'a short page whose button navigates',
      buildPageHtml(
        '<h1>Thank you</h1><p>Your order is on its way.</p><script>back.addEventListener("click", () => { location.href = "/" })</script>',
      ),
    ],
    ['a URL fragment that is not a route', buildScriptedPageHtml(buildParagraphs(3)), { url: `${url}#sieving` }],
    ['an embedded video', buildPageHtml('<h1>The wheel at work</h1><iframe src="https://video.test/1"></iframe>')],
    [
      'an advertising frame',
      buildPageHtml(`${teaserHtml}<iframe src="https://other.test/1" width="300" height="600"></iframe>`),
    ],
    [
      'a short reference page with a toolbar',
      buildScriptedPageHtml('<h1>Function run</h1><docs-toolbar></docs-toolbar><pre>fn run()</pre><p>Runs jobs.</p>'),
    ],
    [
      'a short index with a decorative element',
      buildScriptedPageHtml('<h1>Items</h1><div></div><ul><li><a href="run">run</a></ul>'),
    ],
    ['a placeholder in code', buildScriptedPageHtml(`${introductionHtml}<p>Write <code>{{ price }}</code>.</p>`)],
    [
      'hydration data that repeats the text',
      buildScriptedPageHtml(`<h1>Mill</h1>${bodyHtml}<script type="application/json">${bodyJson}</script>`),
    ],
    ['an already rendered page', buildScriptedPageHtml('<p>Loading…</p>'), { rendered: true }],
  ]) {
    test(name, async () => {
      const result = await extractBody(html, overrides);
      assert.equal(result.needsBrowser, undefined);
      assert.ok(result.staticReason && result.content.markdown);
    });
  }
});

describe('hidden content in the HTML is extracted statically', () => {
  const postsHtml = `<h1>Ledger</h1>${buildParagraphs(3)}`;
  for (const [name, html] of [
    [
      'posts in noscript',
      `<body><div id="app"></div><noscript>${postsHtml}</noscript><noscript>Wait: enable JavaScript</noscript>${bundleScript}`,
    ],
    ['a cloaked body', `<body style="visibility:hidden">${postsHtml}${bundleScript}`],
    ['a cloaked wrapper', buildScriptedPageHtml(`<div style="display: none">${postsHtml}</div>`)],
    [
      'a streamed boundary',
      buildPageHtml('<!--$?--><template id="B:0"></template><p>Wait</p><p>Wait</p><!--/$-->', {
        after: `<div hidden id="S:0"><h1>Ledger</h1><template id="P:1"></template></div><div hidden id="S:1">${buildParagraphs(3)}</div>${bundleScript}`,
      }),
    ],
    [
      'a streamed boundary without its comments',
      buildPageHtml('<template id="B:a"></template><p>Wait</p>', {
        after: `<div hidden id="S:a">${postsHtml}</div>${bundleScript}`,
      }),
    ],
    [
      'declarative shadow DOM',
      buildScriptedPageHtml(
        `<x-log><template shadowrootmode="open"><h1><slot name="t">Wait</slot></h1>${buildParagraphs(3)}</template><span slot="t">Ledger</span></x-log>`,
      ),
    ],
    ['content after a CDATA start marker in HTML', `<body><![CDATA[ <div></div>${postsHtml} ]]>`],
  ]) {
    test(name, async () => {
      const result = await extractBody(html);
      assert.equal(result.needsBrowser, undefined);
      assert.match(result.content.markdown, /^# Ledger\n\nIn week 1 .*In week 3 /s);
      assert.doesNotMatch(result.content.markdown, /Wait/);
    });
  }

  test('noscript is ignored in a rendered page', async () => {
    const { markdown } = await extractContent(`<p>Shown</p><noscript>${postsHtml}</noscript>`, {}, { rendered: true });
    assert.equal(markdown, 'Shown');
  });
});

describe('meta refresh', () => {
  const buildRefreshTag = (value) => `<meta http-equiv="Refresh" content="${value}">`;

  for (const value of ['0;url=new.html', "3; URL = 'new.html'", '0, new.html']) {
    test(`${value} is a redirect`, async () => {
      assert.deepEqual(await extractBody(buildPageHtml('Moved', { head: buildRefreshTag(value) })), {
        redirect: 'https://mill.test/guides/new.html',
      });
    });
  }

  for (const [name, head, overrides] of [
    ['a periodic reload is not a redirect', buildRefreshTag('5')],
    ['a refresh to the same URL is not a redirect', buildRefreshTag('0; url=rye.html')],
    ['a session timeout is not a redirect', buildRefreshTag('900; url=/logout')],
    ['a refresh in noscript is not a redirect', `<noscript>${buildRefreshTag('0; url=/no-js')}</noscript>`],
    ['a refresh to a javascript: URL is not a redirect', buildRefreshTag('0; url=javascript:go()')],
    ['a refresh in a rendered page is not a redirect', buildRefreshTag('0; url=/new'), { rendered: true }],
  ]) {
    test(name, async () => assert.ok((await extractBody(buildPageHtml(buildParagraphs(2), { head }), overrides)).ok));
  }
});
