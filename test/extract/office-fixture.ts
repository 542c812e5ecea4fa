import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { ZipBuffer, ZipEntry, createZipArchiveSync } from 'node:zlib';
import { extractArchive } from '../../src/extract/office/extract.ts';
import { createDocumentInput } from './pdf-maker.ts';

/** Reads a file that LibreOffice saved. See `office-files/save-files.sh`. */
export const readFixture = (name) => readFileSync(new URL(`office-files/${name}`, import.meta.url));

/** Creates a ZIP archive from contents by path. A buffer is stored without compression. */
export function createArchive(entries) {
  const zipEntries = Object.entries(entries).map(([path, content]) =>
    ZipEntry.createSync(path, Buffer.from(content), { method: Buffer.isBuffer(content) ? 'store' : 'deflate' }),
  );
  return Buffer.concat([...createZipArchiveSync(zipEntries)]);
}

/** Returns the fixture `name` with each entry in `edits` replaced by the result of its function. */
export function editFixture(name, edits) {
  const archive = new ZipBuffer(readFixture(name));
  for (const [path, editText] of Object.entries(edits))
    archive.addSync(path, Buffer.from(editText(archive.has(path) ? archive.get(path).contentSync().toString() : '')));
  return archive.toBufferSync();
}

/** Builds a relationships part from `[type, target]` pairs by id. */
export function buildRelationships(relationships) {
  const elements = Object.entries(relationships).map(
    ([id, [type, target]]) => `<Relationship Id="${id}" Type="http://schemas.example/${type}" Target="${target}"/>`,
  );
  return `<Relationships>${elements.join('')}</Relationships>`;
}

export const extractFile = (body, options) => extractArchive(createDocumentInput(body, options));

export async function convertToMarkdown(body) {
  const result = await extractFile(body);
  assert.equal(result.failure, undefined);
  return result.content.markdown;
}

export async function assertRefused(body, expectedMessage) {
  const { failure } = await extractFile(body);
  assert.equal(failure?.code, 'unsupported_content');
  assert.match(failure.message, expectedMessage);
}
