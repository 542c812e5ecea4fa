import assert from 'node:assert/strict';
import { after, test } from 'node:test';
import { startLeafmill } from '../support/leafmill.ts';
import { buildAppShellHtml, buildArticleHtml, sampleText, startSite } from '../support/site.ts';

const leafmill = await startLeafmill({ browser: true });
after(() => leafmill.close());
const user = await leafmill.createUser({ credits: 100 });
const createRobotsRoute = (rules) => ({ headers: { 'content-type': 'text/plain' }, body: `User-agent: *\n${rules}` });

async function readPage(url) {
  const { status, body } = await user.read(url);
  assert.equal(status, 200, JSON.stringify(body));
  return { markdown: body.content, warningCodes: body.warnings.map(({ code }) => code) };
}

test('a grid below three paragraphs is read with default settings', async () => {
  await using site = await startSite({
    '/': buildArticleHtml(
      'Stock',
      `${`<p>${sampleText}</p>`.repeat(2)}<div class="product-grid"></div><script src="/app.js"></script>`,
    ),
    '/app.js': `fetch('/api').then(async (response) => (document.querySelector('.product-grid').innerHTML = await response.text()))`,
    '/api': { body: '<p>Rye flour is sold in sacks of 25 kg.</p>', delayMs: 2500 },
  });
  const { markdown, warningCodes } = await readPage(`${site.origin}/`);
  assert.match(markdown, /sacks of 25 kg/);
  assert.deepEqual(warningCodes, []);
});

test("a content frame is read under its own origin's robots.txt", async () => {
  await using frameSite = await startSite(
    { '/robots.txt': createRobotsRoute('Disallow: /private'), '*': buildArticleHtml('Night miller') },
    { host: '127.0.0.2' },
  );
  const buildJobsHtml = (path) =>
    `<main><h1>Jobs</h1><iframe src="${frameSite.origin}${path}" width="900" height="700"></iframe></main>`;
  await using site = await startSite({ '/allowed': buildJobsHtml('/board'), '/disallowed': buildJobsHtml('/private') });
  assert.match((await readPage(`${site.origin}/allowed`)).markdown, /Night miller/);
  assert.deepEqual(await readPage(`${site.origin}/disallowed`), {
    markdown: '# Jobs',
    warningCodes: ['frame_not_read'],
  });
  assert.equal(frameSite.countRequests('/private'), 0);
});

test('static and rendered pages warn of remaining content', async () => {
  await using site = await startSite({
    '/static': buildArticleHtml('Stock', '<a href="?page=2">Next</a>'),
    '/app': buildAppShellHtml(`app.innerHTML = '<p>${sampleText}</p><button>Load more</button>'`),
  });
  assert.deepEqual((await readPage(`${site.origin}/static`)).warningCodes, ['next_page']);
  assert.deepEqual((await readPage(`${site.origin}/app`)).warningCodes, ['load_more']);
});

test("a script navigation waits for the host's Crawl-delay", async () => {
  await using site = await startSite({
    '/robots.txt': createRobotsRoute('Crawl-delay: 2'),
    '/': buildAppShellHtml(`location = '/next'`),
    '/next': buildArticleHtml('Next'),
  });
  // The first slot is acquired after this time, so the bound holds under any load.
  const startedAt = performance.now();
  assert.match((await readPage(`${site.origin}/`)).markdown, /# Next/);
  assert.ok(site.requests.find(({ url }) => url === '/next').at - startedAt >= 1990);
});
