import assert from 'node:assert/strict';
import { test } from 'node:test';
import { normalizePercentEncoding, parseRequestUrl } from '../../src/net/url.ts';

test('parses user-supplied URLs and defaults to HTTPS', () => {
  for (const [input, expectedHref] of [
    ['  http://example.com/a#b\n', 'http://example.com/a#b'],
    ['example.com/a', 'https://example.com/a'],
    ['example.com:8443', 'https://example.com:8443/'],
    ['example.com/?next=http://b.example/', 'https://example.com/?next=http://b.example/'],
    ['localhost:3000/x', 'https://localhost:3000/x'],
    ['//example.com/a', 'https://example.com/a'],
    ['[::1]:8080/', 'https://[::1]:8080/'],
    ['HTTPS://Bücher.example/ä b', 'https://xn--bcher-kva.example/%C3%A4%20b'],
  ]) {
    assert.equal(parseRequestUrl(input).url?.href, expectedHref);
  }
});

test('reports why a URL is invalid without including its credentials', () => {
  for (const [input, expectedMessage] of [
    [' ', /empty/],
    ['ftp://ann:secret@example.com/', /not ftp:/],
    ['file:///etc/hosts', /not file:/],
    ['javascript:alert(1)', /not javascript:/],
    ['mailto:ann@example.com', /not mailto:/],
    ['ann:secret@example.com', /must start with http/],
    ['/docs/page', /a path/],
    ['./page.html', /a path/],
    ['not a url', /no valid host/],
    ['http//example.com', /no valid host/],
    ['12345', /no valid host/],
    ['https://', /no valid host/],
    ['https://ann:secret@example.com:99999/', /no valid host/],
    ['{url}', /no valid host/],
    [`https://example.com/${'a'.repeat(8192)}`, /longer than 8,192/],
  ]) {
    const { failure } = parseRequestUrl(input);
    assert.equal(failure?.code, 'invalid_url', input);
    assert.match(failure.message, expectedMessage);
    assert.doesNotMatch(failure.message, /secret|ann/);
  }
});

test('normalizePercentEncoding decodes only unreserved characters and uppercases other escapes', () => {
  assert.equal(normalizePercentEncoding('/%7eann/%41%2f%c3%a9?q=%2570&r=%zz é'), '/~ann/A%2F%C3%A9?q=%2570&r=%zz é');
});
