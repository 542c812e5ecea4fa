import { Trait } from '../traits.ts';
import {
  computeTextSizes,
  findClosest,
  findDescendant,
  getClassAttribute,
  getNormalizedText,
  getRawText,
  headingTags,
  Node,
} from '../tree.ts';

/** Holds the title of a `pre`, which is usually a file name. */
export const codeTitleAttribute = 'data-code-title';

const frameClassPattern = /code|highlight|frame|language-|literal-block|listing/i;
const titleClassPattern = /title|file-?name|caption/i;
const languageNamePattern =
  /^(?:bash|sh|shell|console|terminal|powershell|[jt]sx?|javascript|typescript|json|ya?ml|toml|xml|html|s?css|sql|python|py|ruby|go|rust|java|kotlin|swift|php|c|cpp|c\+\+|c#|csharp|text|plaintext)$/;

export function isValidCodeTitle(text: string): boolean {
  return text.length <= 60 && !/["`\\\p{Cc}]/u.test(text);
}

/**
 * Moves the title from the frame around `pre` to `codeTitleAttribute`. Adds it to `nodesToRemove`, with the frame's
 * language label, copy control and line numbers.
 */
export function unwrapCodeFrame(pre: Node, nodesToRemove: Set<Node>): void {
  let frameClasses = `${getClassAttribute(pre)} ${getClassAttribute(pre.children[0] ?? pre)}`;
  for (let inner = pre, depth = 0; inner.parent && depth < 6; inner = inner.parent, depth++) {
    const frame = inner.parent;
    if (frame.children.length > 12 || !/^(?:div|figure|td|tr|tbody|table)$/.test(frame.tag)) return;
    // In a table with line numbers, the code is in the last cell.
    if (frame.tag === 'tr' && frame.children.findLast(({ tag }) => tag === 'td') !== inner) return;
    frameClasses += ` ${getClassAttribute(frame)}`;
    const classSource = frame.tag === 'tbody' ? (frame.parent ?? frame) : frame;
    const isFrame = frame.tag === 'figure' || frameClassPattern.test(getClassAttribute(classSource));
    if (frame.size === inner.size || frame.tag === 'tr') continue;
    const language = (pre.attrs['data-language'] ?? /lang(?:uage)?-(\S+)/.exec(frameClasses)?.[1])?.toLowerCase();
    for (const sibling of frame.children) {
      if (sibling === inner || sibling.size === 0) continue;
      if (sibling.tag === '#text') return;
      if (isLineNumberGutter(sibling)) nodesToRemove.add(sibling);
      else if (!unwrapHeader(sibling, pre, { language, isFrame }, nodesToRemove)) {
        const hasLineNumbers =
          inner.tag === 'tr' && inner.children.some((cell) => cell.size > 0 && isLineNumberGutter(cell));
        if (hasLineNumbers) moveTitleRowBeforeTable(sibling);
        return;
      }
    }
  }
}

/** Writes a title that is not valid in an info string as a paragraph, so that the rest of its table is a code block. */
function moveTitleRowBeforeTable(row: Node): void {
  const [cell, otherCell] = row.children.filter(({ size }) => size > 0);
  const wrapper = findClosest(row, ({ tag }) => tag === 'table');
  if (!wrapper || !row.parent || cell?.tag !== 'th' || otherCell) return;
  row.parent.children = row.parent.children.filter((child) => child !== row);
  const table = new Node('table', wrapper.attrs);
  table.setChildren(wrapper.children);
  cell.tag = 'p';
  wrapper.tag = 'div';
  wrapper.setChildren([cell, table]);
  computeTextSizes(wrapper);
}

function isLineNumberGutter(node: Node): boolean {
  return (
    node.tag !== 'pre' &&
    (node.attrs['aria-hidden'] === 'true' || /line-?n(?:o|um)|gutter/i.test(getClassAttribute(node))) &&
    /^[\d\s]*$/.test(getRawText(node))
  );
}

/** Returns true if `header` has only a title, a language label and controls. It is then added to `nodesToRemove`. */
function unwrapHeader(
  header: Node,
  pre: Node,
  { language, isFrame }: { language: string | undefined; isFrame: boolean },
  nodesToRemove: Set<Node>,
): boolean {
  const isContent = ({ tag, attrs, size }: Node): boolean =>
    tag === 'pre' ||
    tag === 'label' ||
    tag === 'img' ||
    attrs.role === 'tab' ||
    headingTags.has(tag) ||
    (tag === 'a' && size > 1);
  if (header.size > 100 || isContent(header) || findDescendant(header, isContent)) return false;
  const texts = listVisibleTexts(header).filter(
    (text) => !/^(?:copy(?: code| to clipboard)?|copied!?|[¶#])$/i.test(text),
  );
  const isLanguage = (text: string): boolean =>
    text.toLowerCase() === language ||
    (isFrame && language !== undefined && languageNamePattern.test(text.toLowerCase()));
  const title = texts.filter((text) => !isLanguage(text)).join(' ');
  if (title) {
    const isTitle = (node: Node): boolean => titleClassPattern.test(getClassAttribute(node));
    const hasTitleMarkup =
      isTitle(header) || findDescendant(header, isTitle) || (header.tag === 'figcaption' && !title.includes(' '));
    if (!isFrame || !hasTitleMarkup || !isValidCodeTitle(title) || pre.attrs[codeTitleAttribute]) return false;
    pre.addAttributes({ [codeTitleAttribute]: title });
  } else if (!isFrame && header.tag === 'p') return false;
  nodesToRemove.add(header);
  return true;
}

function listVisibleTexts(node: Node): string[] {
  if (node.size === 0 || node.tag === 'button' || node.traits & Trait.screenReaderOnly) return [];
  return node.tag === '#text' ? [getNormalizedText(node)] : node.children.flatMap(listVisibleTexts);
}
