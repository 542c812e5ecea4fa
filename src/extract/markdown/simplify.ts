import { anchorAttribute } from '../html/anchors.ts';
import {
  blockTags,
  findDescendant,
  headingTags,
  Node,
  collapseWhitespace,
  createTextNode,
  getNormalizedText,
  getRole,
  getStyle,
} from '../html/tree.ts';
import { alertAttribute } from '../html/components/admonitions.ts';
import { Trait } from '../html/traits.ts';
import { getImageSource, isWebUrl, type UrlResolver } from '../html/urls.ts';
import { isCodeBlock, buildCodeBlock } from './code.ts';
import { buildEquations } from './equations.ts';
import { findFootnotes, type Footnotes } from './footnotes.ts';
import { addMarks, createMarks, InlineBuilder, Mark, type Marks, removeMarks } from './inline.ts';
import { formatListCounter, getCheckboxState, getCounterType, getListItems } from './list-items.ts';
import { formatCents, isStruckOut } from './prices.ts';
import { needsSeparator } from './spacing.ts';
import { flattenBlocks, isDataTable, buildTableBlocks, getTableParts } from './table.ts';

export interface SimplifyOptions {
  links: boolean;
  images: boolean;
  resolve: UrlResolver;
  /** Receives the first output block of each element that `markAnchors` marked, with its id. */
  anchorIds?: Map<Node, string>;
}

const markByTag = new Map<string, number>([
  ...Object.entries({ b: Mark.strong, strong: Mark.strong, i: Mark.em, em: Mark.em, s: Mark.del, del: Mark.del }),
  ...Object.entries({ strike: Mark.del, code: Mark.code, kbd: Mark.code, samp: Mark.code, tt: Mark.code }),
  ...Object.entries({ sup: Mark.sup, sub: Mark.sub }),
]);
/** Block quotes and lists deeper than this are flattened, because each level adds a prefix to every line in it. */
const maxNestingDepth = 12;
const inheritedTraits = Trait.preservesNewlines | Trait.collapsesNewlines | Trait.strikethrough | Trait.formerPrice;

/**
 * Rebuilds `root` with only the elements that Markdown supports, without empty nodes and with absolute URLs. The
 * Markdown, text and HTML outputs are all serialized from the result, so their content is identical.
 */
export function simplifyTree(root: Node, options: SimplifyOptions): Node {
  const document = new Node('#root');
  const footnotes = findFootnotes(root);
  const blocks = new TreeSimplifier(options, footnotes).buildBlocks(
    [...root.children, ...footnotes.detachedDefinitions],
    createMarks(),
  );
  document.setChildren(blocks.at(-1)?.tag === 'hr' ? blocks.slice(0, -1) : blocks);
  return document;
}

class TreeSimplifier {
  readonly #options: SimplifyOptions;
  readonly #footnotes: Footnotes;
  readonly #inlineBuilder = new InlineBuilder();
  /** Maps the heading of a card to the link that wraps the card. */
  readonly #cardLinks = new Map<Node, Node>();
  #blocks: Node[] = [];
  #nestingDepth = 0;
  #preservesNewlines = false;

  constructor(options: SimplifyOptions, footnotes: Footnotes) {
    this.#options = options;
    this.#footnotes = footnotes;
  }

  buildBlocks(nodes: Node[], marks: Marks): Node[] {
    this.#endParagraph();
    const outerBlocks = this.#blocks;
    const blocks: Node[] = [];
    this.#blocks = blocks;
    this.#nestingDepth++;
    this.#visitNodes(nodes, marks);
    this.#endParagraph();
    this.#nestingDepth--;
    this.#blocks = outerBlocks;
    return blocks;
  }

  #visitNodes(nodes: Node[], marks: Marks): void {
    let previous: Node | undefined;
    for (let index = 0; index < nodes.length; index++) {
      const node = nodes[index] as Node;
      if (previous && !(marks.bits & Mark.code) && needsSeparator(previous, node))
        this.#inlineBuilder.appendSpace(marks);
      if (this.#options.anchorIds && node.attrs[anchorAttribute]) this.#visitAnchoredBlock(node, marks);
      else this.#visitNode(node, marks);
      previous = node;
    }
  }

  #visitAnchoredBlock(node: Node, marks: Marks): void {
    const blockIndex = this.#blocks.length + (this.#inlineBuilder.isEmpty ? 0 : 1);
    this.#visitNode(node, marks);
    const block = this.#blocks[blockIndex];
    if (block) this.#options.anchorIds?.set(block, node.attrs[anchorAttribute] as string);
  }

  #visitNode(node: Node, marks: Marks): void {
    if (node.tag === '#text') return this.#visitText(node, marks);
    if (node.size === 2 && !(marks.bits & Mark.code) && this.#visitCents(node)) return;
    if (!(node.traits & inheritedTraits) && node.tag !== 'pre') return this.#visitElement(node, marks);
    const outerValue = this.#preservesNewlines;
    if (node.traits & Trait.collapsesNewlines) this.#preservesNewlines = false;
    else if (node.traits & Trait.preservesNewlines || node.tag === 'pre') this.#preservesNewlines = true;
    this.#visitElement(node, isStruckOut(node) ? addMarks(marks, Mark.del) : marks);
    this.#preservesNewlines = outerValue;
  }

  #visitCents(node: Node): boolean {
    if (blockTags.has(node.tag)) return false;
    const cents = formatCents(node, this.#inlineBuilder.getTrailingText(), this.#inlineBuilder.endsWithSpace);
    if (cents) this.#inlineBuilder.extendLastRun(cents);
    return cents !== undefined;
  }

  #visitElement(node: Node, marks: Marks): void {
    const { tag } = node;
    if (tag === '#math') return this.#visitMath(node, marks);
    if (this.#footnotes.definitions.size > 0 && this.#visitFootnote(node, marks)) return;
    // A span is the most frequent element, and only these attributes give it a meaning.
    if (tag === 'span' && !getRole(node) && !(node.traits & Trait.tooltip))
      return this.#visitNodes(node.children, marks);
    if (tag === 'br') return this.#appendLineBreak();
    if (tag === 'img') return this.#visitImage(node, marks);
    if (tag === '#player') return this.#visitPlayer(node, marks);
    if (tag === 'a') return this.#visitLink(node, marks);
    if (isCodeBlock(node)) return this.#appendBlock(buildCodeBlock(node));
    if (headingTags.has(tag)) return this.#visitHeading(node, tag, marks);
    if (getRole(node) === 'heading')
      return this.#visitHeading(node, `h${/^[1-6]$/.exec(node.attrs['aria-level'] ?? '')?.[0] ?? 2}`, marks);
    if (tag === 'table') return this.#visitTable(node, marks);
    if (tag === 'hr')
      return this.#appendBlock(this.#blocks.length > 0 || !this.#inlineBuilder.isEmpty ? new Node('hr') : undefined);
    if (this.#nestingDepth < maxNestingDepth) {
      if (tag === 'ul' || tag === 'ol' || tag === 'menu' || tag === 'dir') return this.#visitList(node, marks);
      if (tag === 'blockquote') {
        const attrs = node.attrs[alertAttribute] ? { [alertAttribute]: node.attrs[alertAttribute] } : undefined;
        return this.#appendBlock(createElement(tag, this.buildBlocks(node.children, marks), attrs));
      }
    }
    if (blockTags.has(tag)) {
      this.#endParagraph();
      this.#visitNodes(node.children, tag === 'dt' || tag === 'summary' ? addMarks(marks, Mark.strong) : marks);
      return this.#endParagraph();
    }
    if (tag === 'q') return this.#visitNodes([createTextNode('“'), ...node.children, createTextNode('”')], marks);
    if ((node.traits & Trait.tooltip || getRole(node) === 'tooltip') && node.size > 0 && !this.#inlineBuilder.isEmpty)
      return this.#visitNodes([createTextNode(` (${getNormalizedText(node)})`)], marks);
    const mark = markByTag.get(tag);
    const shouldApplyMark = mark && !(marks.bits & (mark | Mark.code)) && !hasNormalFontWeight(node);
    this.#visitNodes(node.children, shouldApplyMark ? addMarks(marks, mark) : marks);
  }

  #appendBlock(block: Node | undefined): void {
    this.#endParagraph();
    if (block && (block.tag !== 'hr' || this.#blocks.at(-1)?.tag !== 'hr')) this.#blocks.push(block);
  }

  #endParagraph(): void {
    if (!this.#inlineBuilder.isEmpty) this.#blocks.push(createElement('p', this.#inlineBuilder.flushNodes()) as Node);
  }

  #visitText({ text }: Node, marks: Marks): void {
    if (!this.#preservesNewlines || !text.includes('\n')) return this.#inlineBuilder.appendText(text, marks);
    for (const [index, line] of text.split('\n').entries()) {
      if (index > 0) this.#appendLineBreak();
      this.#inlineBuilder.appendText(line, marks);
    }
  }

  #visitPlayer({ attrs }: Node, marks: Marks): void {
    const href = this.#options.links ? this.#options.resolve(attrs.src) : undefined;
    if (!attrs.src || !isWebUrl(href)) return;
    this.#inlineBuilder.appendSpace(marks);
    this.#inlineBuilder.appendText(` ${attrs.title} `, createMarks(0, new Node('a', { href })));
  }

  #appendLineBreak(): void {
    if (this.#inlineBuilder.endsWithBreak) this.#endParagraph();
    else if (!this.#inlineBuilder.isEmpty) this.#inlineBuilder.appendNode(new Node('br'), createMarks());
  }

  #visitMath({ text, attrs }: Node, marks: Marks): void {
    if (!text) return;
    const math = new Node('#math', { display: attrs.display }, text);
    if (attrs.display) this.#appendBlock(createElement('p', [math]));
    else this.#inlineBuilder.appendNode(math, removeMarks(marks, Mark.code));
  }

  #visitImage(node: Node, marks: Marks): void {
    const alt = collapseWhitespace(node.attrs.alt ?? '');
    if (/^\p{Extended_Pictographic}[^\w\s]{0,10}$/u.test(alt)) return this.#inlineBuilder.appendText(alt, marks);
    const src = this.#options.images ? this.#options.resolve(getImageSource(node)) : undefined;
    if (isWebUrl(src)) this.#inlineBuilder.appendNode(new Node('img', { src, alt }), createMarks(0, marks.link));
    // Write only the alt text of a data URL image, which is too long to output. Up to 500 characters, it is a
    // placeholder.
    else if (this.#options.images && alt && (node.attrs.src?.length ?? 0) > 500)
      this.#inlineBuilder.appendText(` ${alt} `, marks);
  }

  #visitLink(node: Node, marks: Marks): void {
    const { href } = node.attrs;
    if (
      node.size < 2 &&
      href?.includes('#') &&
      /^[¶#§🔗\u200b]?$/u.test(getNormalizedText(node)) &&
      !findDescendant(node, ({ tag }) => tag === 'img')
    )
      return;
    const url = this.#options.links && href !== '#' ? this.#options.resolve(href) : undefined;
    if (!isWebUrl(url) && !/^(?:mailto|tel|ftp):/.test(url ?? '')) return this.#visitNodes(node.children, marks);
    const link = new Node('a', { href: url });
    // A Markdown link cannot span blocks. Apply it to the card's heading, or else to its first text block.
    const hasBlock = findDescendant(node, ({ tag, size }) => size > 0 && tag !== '#text' && blockTags.has(tag));
    const cardHeading = hasBlock && findDescendant(node, ({ tag, size }) => headingTags.has(tag) && size > 0);
    if (cardHeading) this.#cardLinks.set(cardHeading, link);
    if (cardHeading || !hasBlock)
      return this.#visitNodes(node.children, cardHeading ? marks : createMarks(marks.bits, link));
    const blocks = this.buildBlocks(node.children, createMarks(marks.bits, link));
    const firstTextIndex = blocks.findIndex((block) => findDescendant(block, ({ tag }) => tag === '#text'));
    blocks.forEach((block, index) => {
      if (index !== firstTextIndex && block.children.length === 1 && block.children[0]?.tag === 'a')
        block.setChildren(block.children[0].children);
      this.#appendBlock(block);
    });
  }

  #visitHeading(node: Node, tag: string, marks: Marks): void {
    const selfLink = findDescendant(
      node,
      (child) => child.tag === 'a' && child.size > 1 && child.size === node.size && !!child.attrs.href?.startsWith('#'),
    );
    const blocks = this.buildBlocks(
      (selfLink ?? node).children,
      createMarks(0, this.#cardLinks.get(node) ?? marks.link),
    );
    // An unclosed heading element contains the content that follows it, so only its first block is the heading.
    const headingBlockCount =
      node.size > 300 || blocks.some((block) => block.tag !== 'p') ? Number(blocks[0]?.tag === 'p') : blocks.length;
    const inlineNodes = flattenBlocks(blocks.slice(0, headingBlockCount)).map((part) =>
      part.tag === 'br' ? createTextNode(' ') : part,
    );
    const [firstNode] = inlineNodes;
    this.#appendBlock(
      createElement(
        node.size > 0 ? tag : 'p',
        inlineNodes.length === 1 && firstNode?.tag === 'strong' ? firstNode.children : inlineNodes,
      ),
    );
    for (const block of blocks.slice(headingBlockCount)) this.#appendBlock(block);
  }

  #visitList(node: Node, marks: Marks): void {
    // Markdown numbers items only with digits, so letters and Roman numerals are written as text in a bullet list.
    const counterType = node.tag === 'ol' ? getCounterType(node) : undefined;
    const tag = node.tag === 'ol' && !counterType ? 'ol' : 'ul';
    const items = getListItems(node);
    const step = node.attrs.reversed === undefined ? 1 : -1;
    let itemNumber = Number.parseInt(node.attrs.start ?? String(step > 0 ? 1 : items.length), 10);
    let list: Node | undefined;
    for (const child of items) {
      const blocks = this.buildBlocks(
        child.tag === 'li' && !this.#footnotes.definitions.has(child) ? child.children : [child],
        marks,
      );
      if (blocks.length === 0) continue;
      const previous = list?.children.at(-1);
      if (previous && child.tag !== 'li' && /^[ou]l$/.test(child.tag))
        for (const block of blocks) previous.append(block);
      else if (child.tag !== 'li' || blocks[0]?.tag === 'aside') {
        for (const block of blocks) this.#appendBlock(block);
        list = undefined;
      } else {
        const value = Number.parseInt(child.attrs.value ?? '', 10);
        if (value >= 0) itemNumber = value;
        if (!(itemNumber >= 0 && itemNumber < 1e8)) itemNumber = 1;
        if (!list) {
          list = new Node(tag, tag === 'ol' && itemNumber !== 1 ? { start: String(itemNumber) } : undefined);
          this.#appendBlock(list);
        }
        if (counterType) prependText(blocks, `${formatListCounter(itemNumber, counterType)}.`);
        const item = createElement('li', blocks) as Node;
        const isChecked = getCheckboxState(child);
        const isSequential = tag === 'ul' || itemNumber === Number(list.attrs.start ?? 1) + list.children.length;
        item.attrs = {
          ...(isChecked !== undefined && { 'data-checked': String(isChecked) }),
          ...(!isSequential && { value: String(itemNumber) }),
        };
        list.append(item);
        itemNumber += step;
      }
    }
  }

  #visitTable(node: Node, marks: Marks): void {
    const parts = getTableParts(node);
    this.#endParagraph();
    const equations = parts.nonCellNodes.length === 0 ? buildEquations(node, parts.rows) : undefined;
    if (equations) this.#visitNodes(equations, marks);
    else if (!isDataTable(node, parts)) this.#visitNodes(node.children, marks);
    else {
      this.#visitNodes(parts.nonCellNodes, marks);
      for (const block of buildTableBlocks(parts, (cell) =>
        this.buildBlocks(cell.children, createMarks(0, marks.link)),
      ))
        this.#appendBlock(block);
    }
    this.#endParagraph();
  }

  #visitFootnote(node: Node, marks: Marks): boolean {
    const { references, definitions, omittedNodes } = this.#footnotes;
    const label = references.get(node) ?? definitions.get(node);
    if (label === undefined) return omittedNodes.has(node);
    if (references.has(node))
      this.#inlineBuilder.appendNode(
        new Node('sup', { 'data-footnote': label }),
        removeMarks(marks, Mark.a | Mark.sup | Mark.code),
      );
    else this.#appendBlock(createElement('aside', this.buildBlocks(node.children, marks), { 'data-footnote': label }));
    return true;
  }
}

function hasNormalFontWeight(node: Node): boolean {
  const style = getStyle(node);
  return style !== undefined && /font-weight:\s*(?:normal|400)/.test(style);
}

function prependText(blocks: Node[], text: string): void {
  const [firstBlock] = blocks;
  if (firstBlock?.tag === 'p') firstBlock.setChildren([createTextNode(`${text} `), ...firstBlock.children]);
  else blocks.unshift(createElement('p', [createTextNode(text)]) as Node);
}

function createElement(tag: string, children: Node[], attrs?: Node['attrs']): Node | undefined {
  if (children.length === 0) return undefined;
  const node = new Node(tag, attrs);
  node.setChildren(children);
  return node;
}
