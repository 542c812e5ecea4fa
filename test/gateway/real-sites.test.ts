import assert from 'node:assert/strict';
import { after, test } from 'node:test';
import { buildApps } from '../support/apps.ts';
import { startLeafmill } from '../support/leafmill.ts';
import { serveDirectory } from '../support/static-site.ts';

const apps = await buildApps();
const leafmill = await startLeafmill({ browser: true });
after(() => leafmill.close());

const manuals = [
  ['/usr/share/doc/postgresql-doc-15/html', '/datatype-numeric.html', /^\| `smallint` +\| 2 bytes +\|/m],
  ['/usr/share/doc/postgresql-doc-15/html', '/tutorial-table.html', /```\w*\nCREATE TABLE weather \(\n {4}city/],
  ['/usr/share/doc/python3.11/html', '/library/json.html', /```\w*\n>>> import json\n/],
  ['/usr/share/doc/python3.11/html', '/tutorial/index.html', /^ +[-*] +\[2\.1\. Invoking the Interpreter\]\(http/m],
];

for (const [directory, path, expected] of manuals) {
  test(`${path} of a Debian manual is read without a browser`, async () => {
    await using site = await serveDirectory(directory);
    const { body } = await (await leafmill.createUser()).read(site.origin + path);
    assert.partialDeepStrictEqual(body, { rendered: false, credits: 1 });
    assert.match(body.content, expected);
    assert.deepEqual(
      site.requests.map(({ url }) => url),
      ['/robots.txt', path],
    );
  });
}

for (const { name, dir, path, expected } of apps) {
  test(`the ${name} app is rendered with a single document request`, async () => {
    await using site = await serveDirectory(dir);
    const { body } = await (await leafmill.createUser()).read(site.origin + path);
    assert.partialDeepStrictEqual(body, { rendered: true, credits: 2 });
    assert.ok(body.content.includes(expected), body.content);
    assert.equal(site.countRequests(path), 1);
  });
}
