const emptyAttributes: Record<string, string> = Object.freeze({});
const emptyChildren: Node[] = [];

/** An element, a text node (`#text`), or a comment that delimits streamed content (`#comment`). */
export class Node {
  tag: string;
  attrs: Record<string, string | undefined>;
  children: Node[];
  parent: Node | undefined = undefined;
  text: string;
  /** Size of the text in this subtree (see `computeTextSize`), and of the part in links. Set by `computeTextSizes`. */
  size = 0;
  linkSize = 0;
  /** Number of buttons and form fields that were children of this element before pruning. */
  controlCount = 0;
  /** The `Trait` bits of this element. Set by `StyleResolver`. */
  traits = 0;
  /**
   * False if the parser saw no attribute other than `class`, `id` and `href`. It avoids lookups in `attrs`, which are
   * slow because those objects have many shapes.
   */
  hasUncommonAttribute = true;

  constructor(tag: string, attrs: Node['attrs'] = emptyAttributes, text = '') {
    this.tag = tag;
    this.attrs = attrs;
    this.text = text;
    this.children = tag === '#text' ? emptyChildren : [];
  }

  append(child: Node): void {
    child.parent = this;
    // Most elements have one child, and the first `push` would allocate capacity for 17.
    if (this.children.length === 0) this.children = [child];
    else this.children.push(child);
  }

  /** Adds or replaces attributes. It copies `attrs`, because nodes may share that object. */
  addAttributes(attrs: Node['attrs']): void {
    this.attrs = { ...this.attrs, ...attrs };
    this.hasUncommonAttribute = true;
  }

  setChildren(children: Node[]): void {
    for (const child of children) child.parent = this;
    this.children = children;
  }
}

export function createTextNode(text: string): Node {
  return new Node('#text', undefined, text);
}

/** Creates a set from the space-separated names in `nameList`. */
export function createNameSet(nameList: string): ReadonlySet<string> {
  return new Set(nameList.split(' '));
}

export const headingTags = createNameSet('h1 h2 h3 h4 h5 h6');
export const voidTags = createNameSet('area base br col embed frame hr img input link meta param source track wbr');
export const blockTags = new Set([
  ...headingTags,
  ...createNameSet(
    '#root address article aside blockquote body caption center dd details dialog dir div dl dt fieldset',
  ),
  ...createNameSet(
    'figcaption figure footer form header hgroup hr html legend li main menu nav ol p pre search section',
  ),
  ...createNameSet('summary table tbody td tfoot th thead tr ul'),
]);

export function isElement(node: Node): boolean {
  return node.tag !== '#text' && node.tag !== '#comment';
}

/** Visits the elements below `node` in document order. If `visitor` returns false, skips that element's descendants. */
export function walkElements(node: Node, visitor: (element: Node) => boolean | void): void {
  const { children } = node;
  for (let index = 0; index < children.length; index++) {
    const child = children[index] as Node;
    if (isElement(child) && visitor(child) !== false) walkElements(child, visitor);
  }
}

export function findDescendant(node: Node, predicate: (descendant: Node) => boolean): Node | undefined {
  const { children } = node;
  for (let index = 0; index < children.length; index++) {
    const child = children[index] as Node;
    const match = predicate(child) ? child : findDescendant(child, predicate);
    if (match) return match;
  }
  return undefined;
}

/** Returns `node` or its nearest ancestor that matches `predicate`. */
export function findClosest(node: Node | undefined, predicate: (ancestor: Node) => boolean): Node | undefined {
  while (node && !predicate(node)) node = node.parent;
  return node;
}

/** Removes the descendants of `node` that match `predicate`. */
export function pruneTree(node: Node, predicate: (descendant: Node) => boolean): void {
  let retainedCount = 0;
  const { children } = node;
  for (const child of children) {
    if (predicate(child)) continue;
    children[retainedCount] = child;
    retainedCount++;
    if (child.children.length > 0) pruneTree(child, predicate);
  }
  if (retainedCount < children.length) children.length = retainedCount;
}

/** Returns the text with its source whitespace, and a space on each side of a block or `br`. */
export function getRawText(node: Node): string {
  if (node.tag === '#text') return node.text;
  let text = '';
  for (const child of node.children) {
    if (child.tag === '#text') text += child.text;
    else text += blockTags.has(child.tag) || child.tag === 'br' ? ` ${getRawText(child)} ` : getRawText(child);
  }
  return text;
}

export function collapseWhitespace(text: string): string {
  return text.replace(/\s{2,}|[^ \S]/g, ' ').trim();
}

export function getNormalizedText(node: Node): string {
  return collapseWhitespace(getRawText(node));
}

export function getRole(node: Node): string | undefined {
  return node.hasUncommonAttribute ? node.attrs.role : undefined;
}

export function getStyle(node: Node): string | undefined {
  return node.hasUncommonAttribute ? node.attrs.style : undefined;
}

export function getClassAttribute(node: Node): string {
  return node.attrs.class ?? '';
}

/**
 * Counts non-whitespace characters. A CJK character counts as 3, because it carries about as much information as three
 * Latin letters.
 */
export function computeTextSize(text: string): number {
  let size = 0;
  for (let index = 0; index < text.length; index++) {
    const code = text.charCodeAt(index);
    if (code > 32 && code !== 160) size += code >= 0x3040 && code < 0xd800 ? 3 : 1;
  }
  return size;
}

/** Sets `size` and `linkSize` in the subtree of `node`. With `reuseTextNodeSizes`, text nodes are not counted again. */
export function computeTextSizes(node: Node, reuseTextNodeSizes = false): void {
  for (const child of node.children) {
    if (child.tag !== '#text' && child.tag !== '#math') computeTextSizes(child, reuseTextNodeSizes);
    else if (!reuseTextNodeSizes) child.size = computeTextSize(child.text);
  }
  sumChildSizes(node);
}

/** Sets `size` and `linkSize` of `node` from those of its children. */
export function sumChildSizes(node: Node): void {
  let size = 0;
  let linkSize = 0;
  for (const child of node.children) {
    size += child.size;
    linkSize += child.linkSize;
  }
  node.size = size;
  node.linkSize = node.tag === 'a' && node.attrs.href !== undefined ? size : linkSize;
}
