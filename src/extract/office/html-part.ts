import { decodeText, htmlPrescanBytes } from '../../core/text-decoding.ts';
import { isHidden } from '../html/hidden.ts';
import { convertMathElement } from '../html/math.ts';
import { parseHtml } from '../html/parse.ts';
import { setElementTraits } from '../html/traits.ts';
import { createNameSet, type Node, pruneTree } from '../html/tree.ts';
import { limits } from '../limits.ts';
import { UnreadableFileError } from './xml.ts';

const nonContentTags = createNameSet('#comment head title script style template rp rt');

/** Parses an HTML file inside an archive, and removes what is not displayed. */
export function parseHtmlPart(bytes: Uint8Array, isXhtml: boolean, charset?: string): Node {
  const root = parseHtml(decodeText(bytes, { charset, prescanBytes: htmlPrescanBytes }), isXhtml);
  if (!root) throw new UnreadableFileError(`is too large: it has more than ${limits.maxNodes} nodes`);
  pruneTree(root, (node) => {
    if (node.tag === '#text') return false;
    setElementTraits(node);
    convertMathElement(node);
    return nonContentTags.has(node.tag) || isHidden(node);
  });
  root.tag = 'div';
  return root;
}

/** Parses the first HTML part of an MHTML file. Returns undefined if it has none. */
export function parseMhtmlPart(bytes: Buffer): Node | undefined {
  const source = bytes.toString('latin1');
  const boundary = /boundary="?([^"\r\n;]+)/i.exec(source)?.[1];
  for (const part of boundary ? source.split(`--${boundary}`) : [source]) {
    const bodyOffset = part.search(/\r?\n\r?\n/);
    const [headers, body] = [part.slice(0, bodyOffset), part.slice(bodyOffset)];
    if (!/^content-type: *text\/html/im.test(headers)) continue;
    const encoding = /^content-transfer-encoding: *(\S+)/im.exec(headers)?.[1]?.toLowerCase();
    const decodedBody =
      encoding === 'quoted-printable'
        ? body.replaceAll(/=(?:\r?\n|([\dA-F]{2}))/g, (_, hex?: string) =>
            hex ? String.fromCharCode(Number.parseInt(hex, 16)) : '',
          )
        : body;
    const charset = /charset="?([\w-]+)/i.exec(headers)?.[1];
    return parseHtmlPart(Buffer.from(decodedBody, encoding === 'base64' ? 'base64' : 'latin1'), false, charset);
  }
  return undefined;
}
