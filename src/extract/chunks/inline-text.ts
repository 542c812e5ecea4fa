import MarkdownIt from 'markdown-it';

const parser = new MarkdownIt({ html: true });

/**
 * Returns the text of inline Markdown, without emphasis, link targets or escapes. `<br>` becomes a line break, and `<sup>`
 * a caret, so that `10<sup>6</sup>` is not 106.
 */
export function convertInlineToText(markdown: string): string {
  if (!/[\\`*_~[<&]/.test(markdown)) return markdown.trim();
  const tokens = parser.parseInline(markdown, {})[0]?.children ?? [];
  const parts = tokens.map(({ type, content }) => {
    if (type !== 'html_inline') return content;
    if (content === '<sup>') return '^';
    return /^<br\b/i.test(content) ? '\n' : '';
  });
  return parts.join('').trim();
}
