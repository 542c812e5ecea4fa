import { type Node, walkElements } from './tree.ts';

/** The elements that describe the document as a whole, collected in one traversal before any node is removed. */
export interface DocumentIndex {
  html?: Node;
  title?: Node;
  base?: Node;
  metas: Node[];
  links: Node[];
  scripts: Node[];
  noscripts: Node[];
  templates: Node[];
  frames: Node[];
  styles: Node[];
  /** Inputs, text areas and buttons. */
  controls: Node[];
  ids: Map<string, Node>;
}

export function indexDocument(root: Node): DocumentIndex {
  const documentIndex: DocumentIndex = {
    metas: [],
    links: [],
    scripts: [],
    noscripts: [],
    templates: [],
    frames: [],
    styles: [],
    controls: [],
    ids: new Map(),
  };
  walkElements(root, (node) => {
    const { id } = node.attrs;
    if (id && !documentIndex.ids.has(id)) documentIndex.ids.set(id, node);
    switch (node.tag) {
      case 'svg':
        return false;
      case 'html':
      case 'title':
        documentIndex[node.tag] ??= node;
        break;
      case 'base':
        if (node.attrs.href !== undefined) documentIndex.base ??= node;
        break;
      case 'meta':
      case 'link':
      case 'script':
      case 'noscript':
      case 'style':
      case 'template':
        documentIndex[`${node.tag}s`].push(node);
        break;
      case 'iframe':
      case 'frame':
        documentIndex.frames.push(node);
        break;
      case 'input':
      case 'textarea':
      case 'button':
        documentIndex.controls.push(node);
    }
    return true;
  });
  return documentIndex;
}
