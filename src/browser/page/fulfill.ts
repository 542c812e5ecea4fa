import { MIMEType } from 'whatwg-mimetype';
import type { FetchedDocument } from '../../core/response.ts';
import { detectEncoding, htmlPrescanBytes } from '../../core/text-decoding.ts';

export function toHeaderEntries(headers: Record<string, string>): { name: string; value: string }[] {
  return Object.entries(headers).map(([name, value]) => ({ name, value }));
}

/**
 * Converts the fetched document to `Fetch.fulfillRequest` parameters. The content type is forced to HTML or XHTML,
 * because content sniffing has already identified the body as HTML.
 */
export function buildFulfillParams({ status, headers, body }: FetchedDocument): {
  responseCode: number;
  responsePhrase: string;
  responseHeaders: { name: string; value: string }[];
  body: string;
} {
  const bytes = Buffer.from(body.buffer, body.byteOffset, body.byteLength);
  const declaredType = MIMEType.parse(headers['content-type'] ?? '');
  const charset = detectEncoding(bytes, {
    charset: declaredType?.parameters.get('charset'),
    prescanBytes: htmlPrescanBytes,
  });
  const mimeType = declaredType?.essence === 'application/xhtml+xml' ? declaredType.essence : 'text/html';
  const { 'content-disposition': _contentDisposition, ...otherHeaders } = headers;
  return {
    responseCode: status,
    // Without a reason phrase, Chromium rejects a nonstandard status code.
    responsePhrase: 'OK',
    responseHeaders: toHeaderEntries({ ...otherHeaders, 'content-type': `${mimeType}; charset=${charset}` }),
    body: bytes.toString('base64'),
  };
}
