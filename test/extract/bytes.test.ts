import assert from 'node:assert/strict';
import { describe, test } from 'node:test';
import { gzipSync } from 'node:zlib';
import { sniffDocumentFormat } from '../../src/extract/sniff.ts';
import { extractContent, extractBody } from './fixture.ts';

const concatBytes = (...parts) =>
  Buffer.concat(parts.map((part) => (Array.isArray(part) ? Buffer.from(part) : Buffer.from(part, 'latin1'))));

describe('character encodings', () => {
  const shiftJis = [0x90, 0x85, 0x8e, 0xd4];
  for (const [name, body, contentType, expected] of [
    [
      'a charset in the Content-Type header',
      concatBytes('<p>', [0xcb, 0xae, 0xb3, 0xb5]),
      'text/html; charset="GBK"',
      '水车',
    ],
    [
      'the header overrides the meta tag',
      concatBytes('<meta charset=utf-8><p>', shiftJis),
      'text/html;charset=shift_jis',
      '水車',
    ],
    [
      'a meta tag after the first 1,024 bytes',
      concatBytes(`<head><!--${'x'.repeat(5000)}--><meta charset=shift_jis><p>`, shiftJis),
      'text/html',
      '水車',
    ],
    ['extended EUC-KR', concatBytes('<p>', [0x8c, 0x63]), 'text/html; charset=euc-kr', '똠'],
    ['Latin-1 is decoded as windows-1252', concatBytes('<p>', [0x80, 0x9c]), 'text/html; charset=iso-8859-1', '€œ'],
    ['a byte order mark overrides the header', Buffer.from('\ufeff<p>é', 'utf16le'), 'text/html; charset=gbk', 'é'],
    ['undeclared UTF-8', Buffer.from('<p>épeautre'), 'text/html', 'épeautre'],
    ['undeclared windows-1252', concatBytes('<p>\xe9peautre'), 'text/html', 'épeautre'],
  ]) {
    test(name, async () => assert.equal((await extractContent(body, {}, { contentType })).markdown, expected));
  }

  test('a rendered page is decoded as UTF-8 regardless of its meta charset', async () => {
    assert.equal((await extractContent('<meta charset=gbk><p>水车', {}, { rendered: true })).markdown, '水车');
  });

  test('a label of the WHATWG replacement encoding fails with unsupported_content', async () => {
    const { failure } = await extractBody('<p>a', { contentType: 'text/html; charset=iso-2022-kr' });
    assert.equal(failure.code, 'unsupported_content');
    assert.match(failure.message, /encoding/);
  });
});

describe('non-HTML text is returned unchanged', () => {
  for (const [body, contentType, mediaType] of [
    ['a_b  *c*\n\n  <d>\n', 'text/plain', 'text/plain'],
    ['<p align="center">Logo</p>\n\n# Mill\n', 'text/markdown', 'text/markdown'],
    ['{"html": "<p>a</p>"}', 'text/html', 'application/json'],
    ['<?xml version="1.0"?><rss><title>a</title></rss>', 'text/html', 'application/xml'],
    ['<sacks><p>4</p></sacks>', 'application/xml', 'application/xml'],
    ['Files start with %PDF-1.7 as a rule.', 'application/pdf', 'text/plain'],
  ]) {
    test(`${mediaType} sent as ${String(contentType)}`, async () => {
      const result = await extractContent(body, { extras: ['text'] }, { contentType });
      assert.deepEqual([result.mediaType, result.markdown, result.text], [mediaType, body, body]);
    });
  }
});

describe('HTML is detected regardless of Content-Type', () => {
  for (const contentType of [
    '',
    'text/plain',
    'application/octet-stream',
    'application/pdf',
    'image/png',
    'nonsense',
  ]) {
    test(`sent as "${contentType}"`, async () => {
      const result = await extractContent(
        '\n<!-- a --><!DOCTYPE html><h1>Rye</h1>',
        {},
        { contentType, url: 'https://mill.test/a.pdf' },
      );
      assert.equal(result.markdown, '# Rye');
    });
  }

  test('XHTML is parsed with self-closing tags', async () => {
    const body =
      '<?xml version="1.0"?><html xmlns="http://www.w3.org/1999/xhtml"><head><title/><script src="a.js"/></head><body><h1>Rye</h1></body></html>';
    assert.equal((await extractContent(body, {}, { contentType: 'application/xhtml+xml' })).markdown, '# Rye');
  });
});

describe('the unsupported_content message names the cause', () => {
  for (const [expectedMessage, body, contentType] of [
    [/image\/png/, concatBytes('\x89PNG\r\n\x1a\n\0\0\0\rIHDR', Array(17).fill(0), '\0\0\0\0IDAT'), 'text/html'],
    [/video\/mp4/, concatBytes('\0\0\0\x18ftypmp42', Array(40).fill(0)), 'text/plain'],
    [/gzip/, gzipSync('rye'), 'text/html'],
    [/svg/, '<svg xmlns="http://www.w3.org/2000/svg"><text>a</text></svg>', 'image/svg+xml'],
    [/pdf/, '%PDF-1.7\n', 'text/html'],
    [/no content/, '', 'text/html'],
    [/no content/, ' \n', 'text/plain'],
    [/no content/, '<html><title>Rye</title><body><div></div>', 'text/html'],
  ]) {
    test(`${expectedMessage.source} sent as ${String(contentType)}`, async () => {
      const { failure } = await extractBody(body, { contentType });
      assert.equal(failure.code, 'unsupported_content');
      assert.match(failure.message, expectedMessage);
    });
  }
});

test('PDF is detected by signature', () => {
  assert.equal(sniffDocumentFormat(concatBytes('\n%PDF-1.4\n')), 'pdf');
  assert.equal(sniffDocumentFormat(concatBytes('Warning: headers sent\n%PDF-1.4\n1 0 obj\n%%EOF\n')), 'pdf');
  assert.equal(sniffDocumentFormat(concatBytes('<p>A PDF starts with %PDF-1.4</p>')), undefined);
});
