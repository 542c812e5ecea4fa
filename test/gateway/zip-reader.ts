import { text } from 'node:stream/consumers';
import { fromBufferPromise } from 'yauzl';

/** Returns the text of each entry of a ZIP archive, by name. */
export async function readZipEntries(bytes) {
  const archive = await fromBufferPromise(bytes);
  const entries = new Map();
  for await (const entry of archive.eachEntry())
    entries.set(entry.fileName, await text(await archive.openReadStreamPromise(entry)));
  return entries;
}
