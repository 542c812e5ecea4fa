import assert from 'node:assert/strict';
import { test } from 'node:test';
import { parseUrlList } from '../../src/jobs/frontier/url-list.ts';

const [urlA, urlB] = ['https://mill.example/a', 'https://mill.example/b?x=1'];
const validLists = {
  'plain lines': [`${urlA}\n${urlB}\n`],
  'a BOM, CRLF, blank rows and padding': [`\uFEFF\r\n  ${urlA}  \r\n\r\n${urlB}`],
  'lone carriage returns': [`${urlA}\r${urlB}\r`],
  'UTF-16': [Buffer.from(`\uFEFFURL\r\n${urlA}\r\n${urlB}\r\n`, 'utf16le')],
  'a header and comments': [`# to read\nLinks\n${urlA}\n# ${urlA}/old\n${urlB}`],
  'quoted lines': [`"${urlA}"\n"${urlB}"`],
  'no scheme': [
    'Site\nmill.example\nwww.mill.example/a\nlocalhost:8080',
    ['mill.example', 'www.mill.example/a', 'localhost:8080'],
  ],
  'commas and semicolons in URLs': [`${urlA},1,2\n${urlA};v=2,3`, [`${urlA},1,2`, `${urlA};v=2,3`]],
  'a row that is not a URL': [`${urlA}\nsee above\n${urlB}`, [urlA, 'see above', urlB]],
  CSV: [`#,Title,URL\n1,"Rye, milled",${urlA}\n,,\n2,Node.js,"${urlB}"`],
  'CSV with no header': [`Rye,${urlA}\nNode.js,${urlB}`],
  'CSV with no header and the URL first': [`${urlA},Rye flour\n${urlB},Oats`],
  'semicolons under a title': [`Reading list\n\nurl;price\n${urlA};1,5\n${urlB};2,5`],
  'IDs that start with #': [`Order,URL\n#1001,${urlA}\n#1002,${urlB}`],
  'IDs that start with # among comments': [`#A-1\t${urlA}\n# was\t${urlA}/old\n#${urlA}/older\tx\n#A-2\t${urlB}`],
  'one-word labels after a semicolon': [`${urlA};Home\n${urlB};Prices`],
  'one-word labels after a comma': [`${urlA},Home\n${urlB},Prices`],
  'one label that is not a word': [`${urlA},Home\n${urlB},<b>\n${urlA},About`, [urlA, urlB, urlA]],
  'lists in every query': [`${urlB},b\n${urlB},c`, [`${urlB},b`, `${urlB},c`]],
  'matrix parameters in every URL': [`${urlA};v=1\n${urlA};v=2`, [`${urlA};v=1`, `${urlA};v=2`]],
  'Windows-1252': [Buffer.from(`URL\r\n${urlA}/café\r\n`, 'latin1'), [`${urlA}/café`]],
  'Windows-1252 and semicolons': [Buffer.from(`Größe;URL\r\n1;${urlA}/müller\r\n`, 'latin1'), [`${urlA}/müller`]],
  'the links of an llms.txt': [
    `# Mill\n\n> Rye, oats\n\n## Docs\n\n- [A, [1] \\](#x)](${urlA}): see [B](${urlB})\n* [B](${urlB}_(mill) "Title")`,
    [urlA, `${urlB}_(mill)`],
  ],
  tabs: [`${urlA}\tRye\n${urlB}\tOats`],
  'a cell of two lines': [`url,note\n${urlA},"one\ntwo"\n${urlB},three`],
  'a url column beside another': [`Referrer,URL\n${urlB},${urlA}\n${urlA},${urlB}`],
};
for (const [name, [text, expectedUrls = [urlA, urlB]]] of Object.entries(validLists)) {
  test(`parses a list with ${name}`, () =>
    assert.deepEqual(parseUrlList(Buffer.from(text)), { ok: true, urls: expectedUrls }));
}

const invalidLists = {
  'two columns of URLs': [`from,to\n${urlA},${urlB}`, /several columns \(from, to\)/],
  'no URL': ['name\nrye', /no URL/],
  'an unclosed quote': [`url,note\n${urlA},"one`, /not valid CSV/],
};
for (const [name, [text, expectedMessage]] of Object.entries(invalidLists)) {
  test(`rejects a list with ${name} and reports the cause`, () =>
    assert.match(parseUrlList(Buffer.from(text)).failure.message, expectedMessage));
}
