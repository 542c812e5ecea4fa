import type { Page } from '../../core/page.ts';
import type { Warning } from '../../core/warning.ts';

const maxTitleChars = 300;

/** Returns the page's title and Markdown. Markdown over `maxChars` is reduced to the passages that match `query`. */
export async function buildModelInput(
  { content, finalUrl }: Page,
  query: string | undefined,
  maxChars: number,
  signal: AbortSignal,
): Promise<{ text: string; warning?: Warning }> {
  const { markdown, title } = content;
  const header = title ? `Title: ${title.slice(0, maxTitleChars)}\n\n` : '';
  if (markdown.length <= maxChars) return { text: (header + markdown).toWellFormed() };
  const { selectPassages } = await import('../../extract/relevance/passages.ts');
  const passages = query ? await selectPassages(content, finalUrl, query, maxChars, signal) : undefined;
  const message =
    `The page has ${markdown.length} characters, but the language model's input limit is ${maxChars} ` +
    `(LEAFMILL_LLM_MAX_INPUT_CHARS), so it received only ${passages ? 'the matching passages' : 'the start of the page'}.`;
  return {
    text: (header + (passages ?? markdown.slice(0, maxChars))).toWellFormed(),
    warning: { code: 'input_reduced', message },
  };
}
