import { limits } from '../limits.ts';
import { blockTags, headingTags, createNameSet, Node, createTextNode, voidTags } from './tree.ts';

const headTags = createNameSet('base link meta noscript script style template title');
const cellTags = createNameSet('td th');
const tableSectionTags = createNameSet('tbody tfoot thead caption colgroup');
const tableTags = new Set([...tableSectionTags, ...cellTags, 'tr', 'table']);
const tableScope = createNameSet('table template');
/** Scope boundaries: an end tag does not close an element outside the nearest of these. */
const defaultScope = createNameSet('caption table td th template object foreignobject');
const paragraphScope = new Set([...defaultScope, 'button']);
const listItemScope = new Set([
  ...defaultScope,
  ...createNameSet('ul ol menu dl article aside blockquote nav section'),
]);
const formattingTags = createNameSet('a b big code em font form i nobr s small strike strong tt u');
const integrationPoints = createNameSet('foreignobject desc title mtext annotation-xml');
const wrapperTags = createNameSet('div span font center section blockquote b i u');

/** The open elements that a start tag implicitly closes, and the scope boundaries of that search. */
type ImpliedEnd = [closedTags: ReadonlySet<string>, scopeTags: ReadonlySet<string>];

const impliedEndTags = new Map<string, ImpliedEnd>([
  ['li', [createNameSet('li'), listItemScope]],
  ['dd', [createNameSet('dd dt'), listItemScope]],
  ['dt', [createNameSet('dd dt'), listItemScope]],
  ['option', [createNameSet('option'), createNameSet('select datalist')]],
  ['button', [createNameSet('button'), defaultScope]],
  ['rt', [createNameSet('rt rp rb'), createNameSet('ruby')]],
  ['rp', [createNameSet('rt rp rb'), createNameSet('ruby')]],
  ['td', [cellTags, tableScope]],
  ['th', [cellTags, tableScope]],
  ['tr', [new Set([...cellTags, 'tr', 'caption', 'colgroup']), tableScope]],
  ...[...tableSectionTags].map((tag): [string, ImpliedEnd] => [
    tag,
    [new Set([...tableSectionTags, ...cellTags, 'tr']), tableScope],
  ]),
]);

/** What the builder needs to know about a tag, so that a token takes one lookup. */
interface TagState {
  readonly isBlock: boolean;
  readonly isVoid: boolean;
  readonly maxDepth: number;
  readonly impliedEnd: ImpliedEnd | undefined;
  openCount: number;
}

function createTagState(tag: string): TagState {
  // `wrapperTags` reach their limit 32 levels earlier, which reserves depth for the headings, links and code in them.
  const reservedDepth = wrapperTags.has(tag) ? 32 : 0;
  return {
    isBlock: blockTags.has(tag),
    isVoid: voidTags.has(tag),
    maxDepth: tag === 'script' || tag === 'style' ? limits.maxNodes : limits.maxDepth - reservedDepth,
    impliedEnd: impliedEndTags.get(tag),
    openCount: 0,
  };
}

/**
 * Builds a tree from tokens in linear time. Error recovery for unclosed and unmatched tags approximates a browser's.
 */
export class TreeBuilder {
  readonly root = new Node('#root');
  nodeCount = 0;
  readonly #html = new Node('html');
  readonly #head = new Node('head');
  readonly #body = new Node('body');
  readonly #stack = [this.#head];
  readonly #tagStates = new Map<string, TagState>();
  /** Counts, by tag, the start tags that exceeded the depth limit. Their end tags must not close another element. */
  readonly #overflowCounts = new Map<string, number>();

  /** The number of open `svg` and `math` elements. */
  #foreignRootCount = 0;
  readonly #nodesWithAttributes = new Set<Node>();

  constructor() {
    this.root.append(this.#html);
    this.#html.setChildren([this.#head, this.#body]);
  }

  get currentNode(): Node {
    return this.#stack[this.#stack.length - 1] as Node;
  }

  get isInForeignContent(): boolean {
    return this.#foreignRootCount > 0 && !integrationPoints.has(this.currentNode.tag) && !this.#isOpen('foreignobject');
  }

  openElement(
    tag: string,
    attrs: Node['attrs'] | undefined,
    isSelfClosing: boolean,
    hasUncommonAttribute = false,
  ): void {
    if (tag === 'head') return;
    if (tag === 'html' || tag === 'body') {
      const node = tag === 'html' ? this.#html : this.#body;
      if (attrs && !this.#nodesWithAttributes.has(node)) node.attrs = attrs;
      if (attrs) this.#nodesWithAttributes.add(node);
      if (tag === 'body' && this.#stack[0] === this.#head) this.#enterBody();
      return;
    }
    if (this.currentNode === this.#head && !headTags.has(tag)) this.#enterBody();
    const tagState = this.#getTagState(tag);
    this.#closeImpliedElements(tag, tagState);
    if (tag === 'tr' && this.currentNode.tag === 'table') this.openElement('tbody', undefined, false);
    if (
      tagState.isBlock &&
      cellTags.has(tag) &&
      (this.currentNode.tag === 'table' || tableSectionTags.has(this.currentNode.tag))
    )
      this.openElement('tr', undefined, false);

    const node = new Node(tag, attrs);
    node.hasUncommonAttribute = hasUncommonAttribute;
    this.currentNode.append(node);
    this.nodeCount++;
    if (isSelfClosing || tagState.isVoid) return;
    if (this.#stack.length >= tagState.maxDepth) {
      this.#overflowCounts.set(tag, (this.#overflowCounts.get(tag) ?? 0) + 1);
      return;
    }
    this.#stack.push(node);
    this.#addOpenCount(tag, 1, tagState);
  }

  closeElement(tag: string): void {
    const overflowCount = this.#overflowCounts.size > 0 ? this.#overflowCounts.get(tag) : 0;
    if (overflowCount) {
      this.#overflowCounts.set(tag, overflowCount - 1);
      return;
    }
    if (tag === 'br') {
      this.openElement('br', undefined, true);
      return;
    }
    const isCurrentNode = tag === this.currentNode.tag && this.#stack.length > 1;
    if (isCurrentNode || (headingTags.has(tag) && headingTags.has(this.currentNode.tag))) {
      this.#popTo(this.#stack.length - 1);
      return;
    }
    if (!this.#isOpen(tag)) {
      if (tag === 'p') this.openElement('p', undefined, true);
      return;
    }

    let scopeTags: ReadonlySet<string> | undefined;
    if (tag !== 'template') scopeTags = tableTags.has(tag) ? tableScope : defaultScope;
    const closesBlocks = blockTags.has(tag) ? tag !== 'form' : !formattingTags.has(tag) && tag !== 'span';
    let crossesBlock = false;
    for (let index = this.#stack.length - 1; index > 0; index--) {
      const openTag = (this.#stack[index] as Node).tag;
      if (openTag === tag) {
        if (closesBlocks || !crossesBlock) {
          this.#popTo(index);
        } else {
          this.#stack.splice(index, 1);
          this.#addOpenCount(tag, -1);
        }
        return;
      }
      if (scopeTags?.has(openTag)) return;
      crossesBlock ||= blockTags.has(openTag);
    }
  }

  appendText(text: string): void {
    if (this.currentNode === this.#head) {
      if (!text.trim()) return;
      this.#enterBody();
    }
    const { currentNode } = this;
    const lastChild = currentNode.children.at(-1);
    if (lastChild?.tag === '#text') {
      lastChild.text += text;
      return;
    }
    currentNode.append(createTextNode(text));
    this.nodeCount++;
  }

  appendComment(text: string): void {
    this.currentNode.append(new Node('#comment', undefined, text));
    this.nodeCount++;
  }

  #closeImpliedElements(tag: string, { isBlock, impliedEnd, openCount }: TagState): void {
    if (tag === 'a' && openCount > 0) this.closeElement('a');
    if (isBlock) {
      while (this.isInForeignContent) this.#popTo(this.#stack.length - 1);
    }
    if (impliedEnd) this.#closeOutermost(...impliedEnd);
    if (!isBlock) return;
    if (this.#isOpen('p')) this.#closeOutermost(paragraphTags, paragraphScope);
    if (headingTags.has(tag) && headingTags.has(this.currentNode.tag)) this.#popTo(this.#stack.length - 1);
  }

  #closeOutermost(closedTags: ReadonlySet<string>, scopeTags: ReadonlySet<string>): void {
    let outermostIndex = 0;
    for (let index = this.#stack.length - 1; index > 0; index--) {
      const openTag = (this.#stack[index] as Node).tag;
      if (closedTags.has(openTag)) outermostIndex = index;
      else if (scopeTags.has(openTag)) break;
    }
    if (outermostIndex) this.#popTo(outermostIndex);
  }

  #enterBody(): void {
    this.#popTo(1);
    this.#stack[0] = this.#body;
  }

  #isOpen(tag: string): boolean {
    return (this.#tagStates.get(tag)?.openCount ?? 0) > 0;
  }

  #getTagState(tag: string): TagState {
    return this.#tagStates.get(tag) ?? this.#tagStates.getOrInsert(tag, createTagState(tag));
  }

  #addOpenCount(tag: string, delta: number, tagState = this.#getTagState(tag)): void {
    tagState.openCount += delta;
    if (tag === 'svg' || tag === 'math') this.#foreignRootCount += delta;
  }

  #popTo(length: number): void {
    while (this.#stack.length > length) {
      const { tag } = this.#stack.pop() as Node;
      this.#addOpenCount(tag, -1);
    }
    if (length < limits.maxDepth - 33 && this.#overflowCounts.size > 0) this.#overflowCounts.clear();
  }
}

const paragraphTags = createNameSet('p');
