import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { test } from 'node:test';
import { extract } from '../../src/index.ts';
import { buildArticleHtml, sampleText, buildAppShellHtml } from '../support/site.ts';
import { url } from './fixture.ts';

test('extract returns a page’s content, title and links', () => {
  const page = extract(buildArticleHtml('Rye', '<p><a href="oats">Oats</a></p>'), { url });
  assert.equal(page.markdown, `# Rye\n\n${sampleText}\n\n[Oats](https://mill.test/guides/oats)`);
  assert.equal(page.text, `Rye\n\n${sampleText}\n\nOats`);
  assert.deepEqual([page.title, page.links, page.needsBrowser], ['Rye', ['https://mill.test/guides/oats'], false]);
});

test('extract warns of a next page, and of nothing on a complete page', () => {
  const listCodes = (body) => extract(buildArticleHtml('Rye', body), { url }).warnings.map(({ code }) => code);
  assert.deepEqual([listCodes('<a href="?page=2">Next</a>'), listCodes('')], [['next_page'], []]);
});

test('without a URL, relative links are text', () => {
  assert.equal(
    extract('<a href="a">Oats</a> <a href="https://mill.test/">Mill</a>').markdown,
    'Oats [Mill](https://mill.test/)',
  );
});

test('extract reports app shells, redirects, empty pages and invalid arguments', () => {
  assert.equal(extract(buildAppShellHtml('start()'), { url }).needsBrowser, true);
  assert.equal(extract('<meta http-equiv=refresh content="0;url=/b">', { url }).redirect, 'https://mill.test/b');
  assert.equal(extract('', { url }).failure.code, 'unsupported_content');
  assert.equal(extract('<p>a', { url: 'mill' }).failure.code, 'invalid_url');
  assert.throws(() => extract(Buffer.from('<p>a')), /as a string/);
});

test('extracting a plain article imports none of the lazily loaded packages except turndown', () => {
  const script = `
    const loadedUrls = [];
    (await import('node:module')).registerHooks({ load: (url, context, next) => { loadedUrls.push(url); return next(url, context); } });
    const { extractBody } = await import(${JSON.stringify(import.meta.resolve('./fixture.ts'))});
    await extractBody(${JSON.stringify(buildArticleHtml('Rye'))});
    console.log(loadedUrls.join('\\n'));`;
  const loadedUrls = execFileSync(process.execPath, ['--input-type=module', '--eval', script], { encoding: 'utf8' });
  assert.match(loadedUrls, /turndown/);
  assert.doesNotMatch(loadedUrls, /domino|linkedom|readability|file-type|mathml|css-select|piscina/);
});
