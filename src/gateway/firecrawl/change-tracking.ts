import type { DiffHunk, PageChange } from '../../core/page.ts';

/** Returns the `changeTracking` field of a Firecrawl document. */
export function serializeChangeTracking({ status, previousFetchedAt, isUnlinked, diff }: PageChange): object {
  return {
    previousScrapeAt: previousFetchedAt === undefined ? null : new Date(previousFetchedAt).toISOString(),
    changeStatus: status === 'unchanged' ? 'same' : status,
    visibility: isUnlinked ? 'hidden' : 'visible',
    diff: diff && {
      text: diff.flatMap((hunk) => [formatHunkHeader(hunk), ...hunk.lines]).join('\n'),
      json: { files: [{ from: 'previous', to: 'current', chunks: diff.map(serializeHunk) }] },
    },
  };
}

function formatHunkHeader({ oldStart, oldLines, newStart, newLines }: DiffHunk): string {
  return `@@ -${oldStart},${oldLines} +${newStart},${newLines} @@`;
}

/** Returns a chunk in the shape of the parse-diff package. */
function serializeHunk(hunk: DiffHunk): object {
  const { lines, ...ranges } = hunk;
  let { oldStart: oldLineNumber, newStart: newLineNumber } = ranges;
  const changes = lines.map((content) => {
    if (content.startsWith('+')) return { type: 'add', add: true, ln: newLineNumber++, content };
    if (content.startsWith('-')) return { type: 'del', del: true, ln: oldLineNumber++, content };
    return { type: 'normal', normal: true, ln1: oldLineNumber++, ln2: newLineNumber++, content };
  });
  return { content: formatHunkHeader(hunk), changes, ...ranges };
}
