const wordCharacter = /[\p{L}\p{N}]/u;

/** Escapes only the characters that would parse as inline markup: `snake_case` and `2 * 3` are unchanged. */
export function escapeInline(text: string): string {
  if (!/[\\*_`\]<&~]/.test(text)) return text;
  const hasMultipleTildes = text.indexOf('~') !== text.lastIndexOf('~');
  return text.replace(
    /\\(?![\p{L}\p{N} ])|\*+|_+|`|\](?=\()|<(?=[a-z/!?]|[^\s<>@]{1,64}@)|&(?=#?\w{1,32};)|~/giu,
    (token: string, offset: number) => {
      const previousChar = text[offset - 1] ?? '';
      const nextChar = text[offset + token.length] ?? '';
      const isDelimiter = token[0] === '*' || token[0] === '_';
      if (isDelimiter && previousChar === ' ' && nextChar === ' ') return token;
      if (token[0] === '_' && wordCharacter.test(previousChar) && wordCharacter.test(nextChar)) return token;
      // A tilde after a space cannot close a strikethrough.
      if (
        token === '~' &&
        ((!hasMultipleTildes && previousChar !== '') || previousChar === ' ') &&
        nextChar !== '~' &&
        nextChar !== ''
      )
        return token;
      return isDelimiter ? `\\${token[0]}`.repeat(token.length) : `\\${token}`;
    },
  );
}

/** Escapes line prefixes that would start a heading, list, block quote, thematic break, table or link definition. */
export function escapeLineStarts(text: string): string {
  if (!/^[-#+>=:| [\d]/m.test(text)) return text;
  return text
    .replace(/^(?=#{1,6}(?: |$)|[-+](?: |$)|>|=+ *$|[:| ]*-[-:| ]*$|\[(?:[^\]\\]|\\.){1,999}\]:)/gm, '\\')
    .replace(/^(\d{1,9})(?=[.)](?: |$))/gm, '$1\\');
}

/** Escapes `text` so that Markdown renders it literally. */
export function escapeMarkdown(text: string): string {
  return escapeLineStarts(escapeInline(text));
}

/** Escapes link text, in which unescaped brackets must be balanced. */
export function escapeLinkText(text: string): string {
  const escapedText = escapeInline(text);
  const isBalanced = !/[[\]]/.test(text) || !/[[\]]/.test(escapedText.replace(/\[(?!\^)[^[\]\\]*\]/g, ''));
  return isBalanced
    ? escapedText
    : escapedText.replace(/\\.|[[\]]/g, (token) => (token.length > 1 ? token : `\\${token}`));
}

export function escapeDestination(url: string): string {
  if (!/[\s<>\\|`&()]/.test(url)) return url;
  const encodedUrl = url.replace(/[\s<>\\|`]/g, encodeURIComponent).replace(/&(?=#?\w+;)/g, '\\&');
  const isBalanced = !/[()]/.test(encodedUrl.replace(/\([^()]*\)/g, ''));
  return isBalanced ? encodedUrl : encodedUrl.replaceAll('(', '%28').replaceAll(')', '%29');
}
