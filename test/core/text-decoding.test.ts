import assert from 'node:assert/strict';
import { test } from 'node:test';
import { decodeText } from '../../src/core/text-decoding.ts';

/** Encodes `text` by inverting the decoder of `encoding` over all one-byte and two-byte sequences. */
function encodeText(text, encoding) {
  const decoder = new TextDecoder(encoding);
  const bytesByCharacter = new Map();
  for (let code = 0; code < (/^(?:windows|iso|koi)/.test(encoding) ? 0x100 : 0x10000); code++) {
    const bytes = code < 0x100 ? [code] : [code >> 8, code & 0xff];
    bytesByCharacter.getOrInsert(decoder.decode(Uint8Array.from(bytes)), bytes);
  }
  return Buffer.from(Array.from(text).flatMap((character) => bytesByCharacter.get(character)));
}

for (const [encoding, text] of [
  ['windows-1252', 'url\r\nhttps://mill.test/café\r\n'],
  ['windows-1252', 'name;url\nMüller;https://mill.test/größe'],
  ['windows-1252', 'https://mill.test/città\nhttps://mill.test/crème-brûlée'],
  ['windows-1252', 'https://mill.test/año'],
  ['windows-1252', '<p>It’s £5 – “fresh”'],
  ['windows-1252', '<p>© 2020 Mill'],
  ['windows-1250', '<p>Mlynář každé ráno čistí náhon a váží pytle s žitnou moukou, které přivezli sedláci.'],
  ['iso-8859-2', '<p>Właściciel młyna waży każdy worek mąki, zanim wyśle go do piekarni.'],
  ['windows-1251', `<script>${'let count = 0;\n'.repeat(20_000)}</script><p>Мельник взвешивает каждый мешок`],
  ['koi8-r', '<p>Мельник взвешивает каждый мешок'],
  ['windows-1253', '<p>Ο μυλωνάς ζυγίζει κάθε σακί'],
  ['windows-1254', '<p>Değirmenci her çuvalı tartıyor ve başına işaret koyuyor'],
  ['windows-874', '<p>โรงสีเปิดทุกวันในตอนเช้า'],
  ['shift_jis', '<p>水車小屋では毎朝、粉をひいています'],
  ['euc-jp', '<p>水車小屋では毎朝、粉をひいています'],
  ['gbk', '<p>我们每天早上在磨坊里工作，然后回家'],
  ['big5', '<p>我們每天早上在磨坊裡工作，然後回家'],
  ['euc-kr', '<p>우리는 매일 아침 방앗간에서 일합니다'],
]) {
  test(`undeclared ${encoding} is detected in ${JSON.stringify(text.slice(-20))}`, () => {
    assert.equal(decodeText(encodeText(text, encoding)).slice(-100), text.slice(-100));
  });
}

test('undeclared UTF-8 with a truncated character is decoded as UTF-8', () => {
  assert.equal(decodeText(Buffer.from('Мельник взвешивает').subarray(0, -1)), 'Мельник взвешивае\ufffd');
});

test('a declared encoding takes precedence over detection', () => {
  assert.equal(decodeText(encodeText('Мельник', 'windows-1251'), { charset: 'latin1' }), 'Ìåëüíèê');
});
