import type { Chunk, Content } from '../../core/content.ts';
import { mapInSteps, runWithYields } from '../../core/iteration.ts';
import { buildAnchorUrl } from './outline.ts';
import { type Segment, splitSegments } from './segments.ts';

/** The average for English Markdown. */
const charsPerToken = 4;

/** Splits `content` into chunks of at most `maxTokens` tokens that follow its headings and blocks. */
export async function createChunks(
  { markdown, anchors = [] }: Content,
  url: string,
  maxTokens: number,
  signal?: AbortSignal,
): Promise<Chunk[]> {
  const { clearMergeCache, countTokens } = await import('./tokenizer.ts');
  const steps = splitSegments(markdown, anchors, {
    maxSize: maxTokens,
    measureSize: countTokens,
    charsPerUnit: charsPerToken,
  });
  // The keys of the cache are substrings, which would keep the whole page in memory.
  const segments = await runWithYields(steps, signal).finally(clearMergeCache);
  const convertSegment = ({ content, start, end, size, headingPath, anchorId }: Segment): Chunk => ({
    content,
    headingPath,
    tokenCount: size,
    start,
    end,
    url: buildAnchorUrl(url, anchorId),
  });
  return runWithYields(mapInSteps(segments, convertSegment), signal);
}
