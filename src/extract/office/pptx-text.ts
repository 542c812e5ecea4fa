import { createTextNode, Node } from '../html/tree.ts';
import type { Part } from './archive.ts';
import { applyFormat, BlockBuilder, hasContent, isMonospaceFont } from './blocks.ts';
import { selectAlternative } from './graphics.ts';
import { formatCounter } from './number-formats.ts';
import { convertEquation } from './omml.ts';
import { findChild, getChildren, getText, isTrue, parseCount } from './xml.ts';

const counterFormats = Object.entries({ alphaLc: 'a', alphaUc: 'A', romanLc: 'i', romanUc: 'I' });

/** Converts a DrawingML text body. `listStyles` are the list styles that it inherits, nearest first. */
export function convertTextBody(textBody: Node | undefined, part: Part, listStyles: (Node | undefined)[] = []): Node[] {
  const builder = new BlockBuilder();
  const counters: (number | undefined)[] = [];
  const styles = [findChild(textBody, 'lstStyle'), ...listStyles];
  for (const paragraph of getChildren(textBody, 'p')) {
    const content = convertRuns(paragraph, part);
    const properties = findChild(paragraph, 'pPr');
    const level = Math.min(parseCount(properties?.attrs.lvl, 0), 8);
    const bullet = [properties, ...styles.map((style) => findChild(style, `lvl${level + 1}pPr`))]
      .flatMap((source) => source?.children ?? [])
      .find(({ tag }) => /^bu(?:None|Char|Blip|AutoNum)$/.test(tag));
    let label = '';
    if (content.some(hasContent)) {
      counters.length = level + 1;
      counters[level] = bullet?.tag === 'buAutoNum' ? (counters[level] ?? -1) + 1 : undefined;
      if (bullet?.tag === 'buAutoNum')
        label = formatLabel(counters[level]! + parseCount(bullet.attrs.startAt, 1), bullet.attrs.type);
    }
    builder.addParagraph({ content, marker: bullet && bullet.tag !== 'buNone' ? { level, label } : undefined });
  }
  return builder.blocks;
}

/** `scheme` is a name such as `alphaLcParenBoth`. */
function formatLabel(number: number, scheme = ''): string {
  const counter = formatCounter(number, counterFormats.find(([prefix]) => scheme.startsWith(prefix))?.[1] ?? 'decimal');
  if (scheme.endsWith('ParenBoth')) return `(${counter})`;
  return `${counter}${scheme.endsWith('ParenR') ? ')' : '.'}`;
}

function convertRuns(parent: Node | undefined, part: Part): Node[] {
  return (parent?.children ?? []).flatMap((node) => {
    if (node.tag === 'br') return new Node('br');
    if (node.tag === 'oMath') return convertEquation(node, false);
    if (node.tag === 'AlternateContent') return convertRuns(selectAlternative(node), part);
    if (node.tag !== 'r' && node.tag !== 'fld') return convertRuns(node, part);
    const properties = findChild(node, 'rPr');
    const { b, i, strike = 'noStrike', baseline = '0' } = properties?.attrs ?? {};
    const link = part.relationships.get(findChild(properties, 'hlinkClick')?.attrs.id);
    const format = {
      strong: isTrue(b),
      em: isTrue(i),
      del: strike !== 'noStrike',
      sup: Number.parseInt(baseline, 10) > 0,
      sub: Number.parseInt(baseline, 10) < 0,
      code: isMonospaceFont(findChild(properties, 'latin')?.attrs.typeface),
    };
    return applyFormat(
      createTextNode(getText(findChild(node, 't'))),
      format,
      link?.type === 'hyperlink' ? link.target : undefined,
    );
  });
}
