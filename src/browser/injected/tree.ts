/** Traverses the composed DOM tree. The functions are serialized into the page, and must not reference module scope. */
export interface TreeAccessors {
  getComposedChildren: typeof getComposedChildren;
  getFrameDocument: typeof getFrameDocument;
}

/** Returns the rendered children of `element`: a slot's nodes, a host's shadow tree, or its child nodes. */
export function getComposedChildren(element: Element): Node[] {
  const slotNodes = element.localName === 'slot' ? (element as HTMLSlotElement).assignedNodes?.() : undefined;
  if (slotNodes?.length) return slotNodes;
  const children: Node[] = [];
  for (let child = (element.shadowRoot ?? element).firstChild; child; child = child.nextSibling) children.push(child);
  return children;
}

/** Returns a frame's document if it is same-origin HTML with an HTTP status below 400. */
export function getFrameDocument(element: Element): Document | undefined {
  const content = (element as HTMLIFrameElement).contentDocument;
  if (!content?.body || !content.contentType.includes('html')) return undefined;
  const [navigation] = content.defaultView?.performance.getEntriesByType('navigation') ?? [];
  return navigation && (navigation as PerformanceNavigationTiming).responseStatus >= 400 ? undefined : content;
}
