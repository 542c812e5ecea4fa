import { MIMEType } from 'whatwg-mimetype';
import type { Content } from '../core/content.ts';
import { createFailure, type Failed } from '../core/failure.ts';
import { decodeText, htmlPrescanBytes } from '../core/text-decoding.ts';
import { createUnsupportedTypeFailure } from './document-formats.ts';
import type { Extraction, ExtractInput } from './extraction.ts';
import { extractHtml } from './html/page.ts';
import { parseHtml } from './html/parse.ts';
import { escapeHtml } from './html/serialize.ts';
import { collectImageUrls, collectLinks, createUrlResolver } from './html/urls.ts';
import { limits, createTooLargeFailure, createTooManyNodesFailure } from './limits.ts';
import { renderMarkdown } from './markdown/parse.ts';
import { sniffDocumentFormat, isBinary, sniffTextMediaType } from './sniff.ts';

/** Extracts content from a response body in the calling thread. The thread pool calls it off the event loop. */
export async function extractBytes(input: ExtractInput): Promise<Extraction> {
  const { body, url, options, rendered = false } = input;
  if (body.length > limits.maxBytes) return createTooLargeFailure();
  if (rendered) return extractHtml(new TextDecoder().decode(body), { url, options, rendered });

  const declaredType = MIMEType.parse(input.contentType ?? '');
  const charset = declaredType?.parameters.get('charset');
  if (sniffDocumentFormat(body) || isBinary(body, charset))
    return createBinaryContentFailure(body, declaredType?.essence);

  const text = decodeBody(body, charset, declaredType?.essence);
  if (text === undefined) {
    return createFailure(
      'unsupported_content',
      `The character encoding of the response cannot be decoded (Content-Type charset: ${charset?.slice(0, 40) ?? 'none'}).`,
    );
  }
  const mediaType = sniffTextMediaType(text, declaredType?.essence);
  if (mediaType === 'text/html') return extractHtml(text, { url, options, xhtml: declaredType?.isXML() });
  if (mediaType === 'image/svg+xml') return createUnsupportedTypeFailure(mediaType);
  if (!text.trim())
    return createFailure('unsupported_content', 'The response has no content: its body is empty or whitespace.');

  const content: Content = { mediaType, title: null, markdown: text, metadata: { tags: {} } };
  if (isMarkdown(mediaType, url)) content.title = /^# +(.+)/m.exec(text.slice(0, 4096))?.[1]?.trim() ?? null;
  for (const extra of options.extras) {
    if (extra === 'text' || extra === 'rawHtml') content[extra] = text;
    else if (extra === 'html') content.html = `<pre>${escapeHtml(text)}</pre>`;
    else if (extra === 'images' || extra === 'anchors') content[extra] = [];
    else if (extra === 'links' || extra === 'linkContext') content.links = [];
  }
  if ((content.links || content.images) && isMarkdown(mediaType, url)) {
    const root = parseHtml(renderMarkdown(text, true));
    if (!root) return createTooManyNodesFailure();
    const resolveUrl = createUrlResolver(url);
    content.links &&= collectLinks(root, resolveUrl, options.extras.includes('linkContext'));
    content.images &&= collectImageUrls(root, resolveUrl);
  }
  return { ok: true, content, staticReason: 'not_html' };
}

/** Servers send most Markdown files, and every llms.txt, as `text/plain`. */
function isMarkdown(mediaType: string, url: string): boolean {
  if (mediaType.endsWith('markdown')) return true;
  return (
    mediaType === 'text/plain' && /(?:\.(?:mdx?|markdown)|\/llms[\w-]*\.txt)$/i.test(URL.parse(url)?.pathname ?? '')
  );
}

/** Decodes `body`. Returns undefined if its encoding is unsupported. */
function decodeBody(body: Uint8Array, charset: string | undefined, mediaType = ''): string | undefined {
  // Skip the <meta charset> prescan for Markdown, CSV and JSON, where such a tag is only quoted text. Skip it also if
  // `charset` is UTF-8: a tag cannot override the header, and the prescan takes longer than decoding.
  const shouldPrescan = !/^text\/(?:markdown|csv)|json$/.test(mediaType) && charset?.toLowerCase() !== 'utf-8';
  try {
    return decodeText(body, { charset, prescanBytes: shouldPrescan ? htmlPrescanBytes : 0 });
  } catch {
    return undefined;
  }
}

async function createBinaryContentFailure(body: Uint8Array, declaredType: string | undefined): Promise<Failed> {
  const { fileTypeFromBuffer } = await import('file-type');
  const detectedType = await fileTypeFromBuffer(body).catch(() => undefined);
  return createUnsupportedTypeFailure(
    detectedType?.mime ?? (declaredType && !declaredType.startsWith('text/') ? declaredType : 'binary data'),
  );
}
