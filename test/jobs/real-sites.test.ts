import assert from 'node:assert/strict';
import { globSync, readFileSync } from 'node:fs';
import { test } from 'node:test';
import { buildApps } from '../support/apps.ts';
import { startLeafmill } from '../support/leafmill.ts';
import { serveDirectory } from '../support/static-site.ts';

const manualDirectory = '/usr/share/doc/postgresql-doc-15/html';
const docsify = (await buildApps()).find(({ name }) => name === 'docsify');

/** Computes the pages reachable from index.html directly from the files, independently of Leafmill. */
function findReachablePages() {
  const reachableFiles = new Set(['index.html']);
  for (const file of reachableFiles) {
    for (const [, linkedFile] of readFileSync(`${manualDirectory}/${file}`, 'utf8').matchAll(
      /<a [^>]*href="([\w.-]+\.html)[#"]/g,
    ))
      reachableFiles.add(linkedFile);
  }
  return [...reachableFiles].sort();
}

async function runCrawl(leafmill, url) {
  const user = await leafmill.createUser({ credits: 5000 });
  const job = await user.runJob('crawl', { url, max_pages: 5000, max_chars: 100 });
  const totalCredits = job.results.reduce((sum, { credits }) => sum + credits, 0);
  assert.deepEqual(
    [job.status, job.credits, (await user.getAccount()).credits],
    ['completed', totalCredits, 5000 - totalCredits],
  );
  return job.results.filter(({ error }) => !error);
}

for (const store of ['sqlite', 'redis']) {
  test(`a crawl of the PostgreSQL manual returns every reachable page once, on ${store}`, async () => {
    await using leafmill = await startLeafmill({ store });
    await using site = await serveDirectory(manualDirectory);
    const pages = await runCrawl(leafmill, `${site.origin}/`);
    assert.deepEqual(
      pages.map(({ url }) => url.slice(site.origin.length + 1) || 'index.html').sort(),
      findReachablePages(),
    );
    assert.ok(pages.every(({ rendered, credits }) => !rendered && credits === 1));
  });

  test(`a crawl of a docsify site returns each route once, on ${store}`, async () => {
    await using leafmill = await startLeafmill({ store, browser: true });
    await using site = await serveDirectory(docsify.dir);
    const pages = await runCrawl(leafmill, site.origin);
    const files = globSync('**/[!_]*.md', { cwd: docsify.dir }).map((file) => file.replace(/(README)?\.md$/, ''));
    assert.deepEqual(pages.map(({ url }) => new URL(url).hash.slice(2)).sort(), files.sort());
    assert.equal(new Set(pages.map(({ content }) => content)).size, files.length);
  });
}
