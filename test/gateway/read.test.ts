import assert from 'node:assert/strict';
import { after, test } from 'node:test';
import { gzipSync } from 'node:zlib';
import { startLeafmill, waitUntil } from '../support/leafmill.ts';
import { buildArticleHtml, sampleText, buildAppShellHtml, startSite } from '../support/site.ts';

const leafmill = await startLeafmill({ browser: true });
const appHtml = buildAppShellHtml(`app.innerHTML = '<h1>Weir</h1><p>${sampleText}</p><p>Drawn by ' + 'a script.</p>'`);
const site = await startSite({
  '/page': buildArticleHtml(
    'The mill',
    '<p class="note">See <a href="gears">the gears</a>.</p><img src="w.png" alt="Wheel">',
  ),
  '/app': appHtml,
  '/moved': { status: 301, headers: { location: '/page' } },
  '/emoji': { headers: { 'content-type': 'text/plain' }, body: 'ab🌾cd🌾🌾e' },
  '/data.html': {
    headers: { 'content-type': 'application/json', 'content-encoding': 'gzip' },
    body: gzipSync('{"a_b": [1]}'),
  },
  '/to-data': buildAppShellHtml(`location.href = '/data' + '.html'`),
  '/idle-app': buildAppShellHtml('window.onhashchange = () => app.append(location.hash)').replace(
    '<div id="app">',
    '<p>Sacks ground today: none.</p><div id="app">',
  ),
  '/login': `<title>Sign in</title><h1>Sign in to continue</h1><form action="/page"><input name="email"><input type="password"></form>`,
  '/slow': { body: buildArticleHtml('Slow'), delayMs: 60_000 },
  '/echo': (req, res) => res.end(buildArticleHtml('Echo', `<p>Token ${req.headers['x-token']}</p>`)),
});
after(() => Promise.all([leafmill.close(), site.close()]));

test('a static page is returned as Markdown for 1 credit', async () => {
  const user = await leafmill.createUser({ credits: 5 });
  const { status, body } = await user.read(`${site.origin}/moved`);
  assert.equal(status, 200);
  const expected = {
    url: `${site.origin}/moved`,
    final_url: `${site.origin}/page`,
    title: 'The mill',
    truncated: false,
  };
  assert.partialDeepStrictEqual(body, { ...expected, rendered: false, credits: 1, total_chars: body.content.length });
  assert.ok(
    body.content.startsWith(`# The mill\n\n${sampleText}`) &&
      body.content.includes(`[the gears](${site.origin}/gears)`),
  );
  assert.partialDeepStrictEqual(await user.getAccount(), {
    credits: 4,
    held: 0,
    spent: 1,
    concurrency: 10,
    running: 0,
  });
});

test('an app is rendered for 2 credits, with a single document request', async () => {
  const user = await leafmill.createUser({ credits: 5 });
  const { body } = await user.read(`${site.origin}/app?once`);
  assert.partialDeepStrictEqual(body, { rendered: true, reason: 'empty_shell', credits: 2 });
  assert.match(body.content, /Drawn by a script/);
  assert.equal(site.countRequests('/app?once'), 1);
  assert.equal((await user.getAccount()).credits, 3);
});

test('a requested render costs 2 credits, and an automatic render that adds no content costs 1', async () => {
  const user = await leafmill.createUser({ credits: 5 });
  const response = await user.read(`${site.origin}/page`, { render: 'always' });
  assert.partialDeepStrictEqual(response.body, { rendered: true, reason: 'requested', credits: 2 });
  assert.partialDeepStrictEqual((await user.read(`${site.origin}/idle-app#/today`)).body, {
    rendered: true,
    credits: 1,
  });
  assert.equal((await user.getAccount()).credits, 2);
});

test('render=never returns 422 for a page that has no static content', async () => {
  const { status, body } = await (await leafmill.createUser()).read(`${site.origin}/app`, { render: 'never' });
  assert.equal(status, 422);
  assert.match(body.error.message, /without a browser/);
});

test('JSON is returned unchanged, including after a script redirect', async () => {
  const user = await leafmill.createUser();
  for (const path of ['/data.html', '/to-data']) {
    assert.partialDeepStrictEqual((await user.read(site.origin + path)).body, { content: '{"a_b": [1]}', credits: 1 });
  }
});

test('selectors and boolean options apply in both the query string and the JSON body', async () => {
  const user = await leafmill.createUser();
  const url = `${site.origin}/page`;
  assert.equal((await user.read(url, { keep: '.note', links: 'false' })).body.content, 'See the gears.');
  const { body } = await user.call('POST', '/read', {
    url,
    remove: ['.note'],
    images: false,
    extras: ['text', 'links'],
  });
  assert.equal(body.content, `# The mill\n\n${sampleText}`);
  assert.ok(body.text.includes(sampleText) && Array.isArray(body.links));
});

test('a truncated page continues at next_offset, and no character is split', async () => {
  const user = await leafmill.createUser();
  for (const maxChars of [1, 3]) {
    const chunks = [];
    for (let offset = 0; offset !== null;) {
      const { body } = await user.read(`${site.origin}/emoji`, { max_chars: maxChars, offset });
      assert.ok(body.content.isWellFormed());
      assert.equal(body.truncated, body.next_offset !== null);
      chunks.push(body.content);
      offset = body.next_offset;
    }
    assert.equal(chunks.join(''), 'ab🌾cd🌾🌾e');
  }
});

test('Accept: text/markdown returns only the content', async () => {
  const user = await leafmill.createUser();
  const { body, headers } = await user.read(
    `${site.origin}/page`,
    { max_chars: 10 },
    { headers: { accept: 'text/markdown' } },
  );
  assert.deepEqual([body, headers.get('leafmill-next-offset')], ['# The mill', '10']);
  assert.match(headers.get('content-type'), /^text\/markdown/);
});

test('the cache requires max_age, is isolated per account, and is bypassed with custom headers', async () => {
  const [user, otherUser] = [await leafmill.createUser(), await leafmill.createUser()];
  const url = `${site.origin}/app?cached`;
  await user.read(url);
  assert.partialDeepStrictEqual((await user.read(url)).body, { cached: false, credits: 2 });
  const hit = await waitUntil(async () => (await user.read(url, { max_age: 60 })).body);
  assert.partialDeepStrictEqual(hit, { cached: true, credits: 1 });
  assert.equal(site.countRequests('/app?cached'), 2);
  assert.equal((await otherUser.read(url, { max_age: 60 })).body.cached, false);

  for (const token of ['one', 'two']) {
    const { body } = await user.call('POST', '/read', {
      url: `${site.origin}/echo`,
      max_age: 60,
      headers: { 'X-Token': token },
    });
    assert.match(body.content, new RegExp(`Token ${token}`));
  }
  assert.match((await user.read(`${site.origin}/echo`, { max_age: 60 })).body.content, /Token undefined/);
});

test('a screenshot is served at a signed URL without an API key', async () => {
  const { body } = await (await leafmill.createUser()).read(`${site.origin}/page`, { screenshot: 'viewport' });
  const imageResponse = await fetch(body.screenshot);
  assert.deepEqual(
    [imageResponse.status, imageResponse.headers.get('content-type'), body.credits],
    [200, 'image/png', 2],
  );
  assert.equal((await fetch(body.screenshot.replace('expires=', 'expires=1'))).status, 404);
});

test("a caller's actions may sign in at a login wall", async () => {
  const user = await leafmill.createUser();
  const actions = [
    { type: 'write', selector: '[name=email]', text: 'miller' },
    { type: 'executeJavascript', script: 'document.forms[0].submit()' },
  ];
  assert.equal((await user.read(`${site.origin}/login`)).body.error.code, 'target_refused');
  assert.equal((await user.call('POST', '/read', { url: `${site.origin}/login`, actions })).body.title, 'The mill');
});

test('an uploaded file is read like a page', async () => {
  const user = await leafmill.createUser();
  const file = {
    body: buildArticleHtml('Saved', '<p><a href="next">Next</a></p>'),
    headers: { 'content-type': 'application/octet-stream' },
  };
  const { body } = await user.call('POST', '/parse?url=https://mill.example/a/', undefined, file);
  assert.partialDeepStrictEqual(body, { title: 'Saved', credits: 1 });
  assert.match(body.content, /\(https:\/\/mill\.example\/a\/next\)/);
});

test('a client disconnect costs no credits and releases the slot', async () => {
  const user = await leafmill.createUser({ credits: 5 });
  const abortController = new AbortController();
  const pendingRead = user.read(`${site.origin}/slow`, {}, { signal: abortController.signal });
  await waitUntil(() => site.countRequests('/slow'));
  assert.partialDeepStrictEqual(await user.getAccount(), { credits: 4, held: 1, running: 1 });
  abortController.abort();
  await assert.rejects(pendingRead);
  await waitUntil(async () => (await user.getAccount()).running === 0, 'slot release', 10_000);
  assert.equal((await user.getAccount()).credits, 5);
});

for (const [env, expectedLink] of [
  [{}, ''],
  [{ LEAFMILL_PUBLIC_URL: 'http://localhost:3000' }, ''],
  [{ LEAFMILL_PUBLIC_URL: 'http://127.0.0.1:3000' }, ''],
  [{ LEAFMILL_PUBLIC_URL: 'https://mill.test/reader/' }, '; +https://mill.test/reader/bot'],
  [
    { LEAFMILL_PUBLIC_URL: 'http://localhost', LEAFMILL_BOT_URL: 'https://mill.test/about' },
    '; +https://mill.test/about',
  ],
]) {
  test(`the User-Agent links only to a public bot page, with ${JSON.stringify(env)}`, async () => {
    await using service = await startLeafmill({ env });
    await using ownSite = await startSite({ '/': buildArticleHtml('Mill') });
    await (await service.createUser()).read(ownSite.origin);
    const userAgent = ownSite.requests.at(-1).headers['user-agent'];
    assert.equal(/^Mozilla\/5\.0 \(compatible; Leafmill\/[\d.]+(.*)\)$/.exec(userAgent)[1], expectedLink);
    assert.match(await (await fetch(`${service.origin}/bot`)).text(), /User-agent: Leafmill/);
  });
}

test('health probes return 200, and metrics contain no hostname', async () => {
  await (await leafmill.createUser()).read(`${site.origin}/page`);
  for (const path of ['/healthz', '/readyz']) assert.equal((await fetch(leafmill.origin + path)).status, 200);
  const metrics = await (await fetch(`${leafmill.origin}/metrics`)).text();
  assert.match(metrics, /^leafmill_pages_total\{kind="single",outcome="ok"\} [1-9]/m);
  assert.doesNotMatch(metrics, /127\.0\.0\.1/);
});
