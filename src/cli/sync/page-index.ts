import { createReadStream, existsSync } from 'node:fs';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import * as z from 'zod';
import { parseRequestUrl } from '../../net/url.ts';
import { computeUniqueKey } from '../../pipeline/url-key.ts';

export const indexFileName = 'index.ndjson';

/** A line of the index: a result without `content`, and with `file` if the page has one. */
const indexEntrySchema = z.looseObject({
  url: z.string(),
  final_url: z.url().optional(),
  title: z.string().nullish(),
  metadata: z.looseObject({ description: z.string().optional() }).optional(),
  change: z.string().optional(),
  tracked_urls: z.array(z.string()).optional(),
  // No segment starts with a dot, so the path is inside the output directory and outside the state directory.
  file: z
    .string()
    .regex(/^(?:[^./\\][^/\\]*[/\\])+[^./\\][^/\\]*\.md$/)
    .optional(),
});

export type IndexEntry = z.output<typeof indexEntrySchema>;

/** Returns a key that is equal for the URLs of one page. An invalid URL is its own key. */
export function computeEntryKey(url: string): string {
  const target = parseRequestUrl(url);
  return target.ok ? computeUniqueKey(target.url) : url;
}

/** Returns the entries of the index in `directory`, by the key of their final URL. Ignores an invalid line. */
export async function loadPageIndex(directory: string): Promise<Map<string, IndexEntry>> {
  const entries = new Map<string, IndexEntry>();
  const path = join(directory, indexFileName);
  if (!existsSync(path)) return entries;
  // The `readline` module also splits at U+2028, which `formatJsonLine` therefore escapes.
  for await (const line of createInterface({ input: createReadStream(path), crlfDelay: Infinity })) {
    const entry = parseEntry(line);
    if (entry) entries.set(computeEntryKey(entry.final_url ?? entry.url), entry);
  }
  return entries;
}

function parseEntry(line: string): IndexEntry | undefined {
  try {
    const entry: unknown = JSON.parse(line);
    // Return the input, since the output of the schema has another property order.
    return indexEntrySchema.safeParse(entry).success ? (entry as IndexEntry) : undefined;
  } catch {
    return undefined;
  }
}
