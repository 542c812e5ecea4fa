import { parseHtml } from '../html/parse.ts';
import {
  getClassAttribute,
  findClosest,
  findDescendant,
  Node,
  createTextNode,
  getNormalizedText,
  walkElements,
} from '../html/tree.ts';

export interface Footnotes {
  /** The label of each footnote reference and of each footnote definition. */
  references: Map<Node, string>;
  definitions: Map<Node, string>;
  /** The number and the backlinks inside each definition, which are not written. */
  omittedNodes: Set<Node>;
  /** The definitions whose text is in an attribute of their reference. They are not in the tree. */
  detachedDefinitions: Node[];
}

const definitionTagPattern = /^(?:li|aside|div|p|dd|section)$/;

/** Returns the fragment ID that `link` points to if it is a footnote reference, otherwise undefined. */
export function getFootnoteTarget(link: Node): string | undefined {
  if (link.tag !== 'a' || link.size > 12 || link.size === 0) return undefined;
  const { href } = link.attrs;
  if (!href?.startsWith('#')) return undefined;
  const isSuperscript = link.parent?.tag === 'sup' || link.children.some(({ tag }) => tag === 'sup');
  const hasReferenceRole =
    link.attrs.role === 'doc-noteref' || /footnote-?(?:ref|anchor)|noteref/i.test(getClassAttribute(link));
  if (link.attrs.role === 'doc-backlink' || !(isSuperscript || hasReferenceRole)) return undefined;
  return /^[[(]?(?:(?:note )?\d+|[a-z]|[*†‡§]+)[\])]?$/i.test(getNormalizedText(link)) ? href.slice(1) : undefined;
}

/** Matches footnote references to their definitions. A reference without a definition in `root` remains a link. */
export function findFootnotes(root: Node): Footnotes {
  const footnotes: Footnotes = {
    references: new Map(),
    definitions: new Map(),
    omittedNodes: new Set(),
    detachedDefinitions: [],
  };
  const pendingReferences = new Map<string, Node[]>();
  const referenceIds = new Set<string | undefined>();
  const labels = new Set<string>();
  const attributeNotes = new Map<Node, string>();
  const createLabel = (reference: Node): string => {
    const referenceText = getNormalizedText(reference).replace(/\W/g, '');
    const label = referenceText && !labels.has(referenceText) ? referenceText : `note-${labels.size + 1}`;
    labels.add(label);
    return label;
  };
  const visitCandidate = (node: Node): void => {
    const id = node.attrs.id ?? (node.tag === 'a' ? node.attrs.name : undefined);
    const referenceLinks = id === undefined ? undefined : pendingReferences.get(id);
    const definition = referenceLinks && findClosest(node, ({ tag }) => definitionTagPattern.test(tag));
    if (
      referenceLinks &&
      definition &&
      definition.size > 0 &&
      definition.size < 5000 &&
      !footnotes.definitions.has(definition) &&
      !findDescendant(definition, (descendant) => descendant === referenceLinks[0] || /^h\d$/.test(descendant.tag))
    ) {
      const label = createLabel(referenceLinks[0] as Node);
      pendingReferences.delete(id ?? '');
      footnotes.definitions.set(definition, label);
      for (const referenceLink of referenceLinks) footnotes.references.set(referenceLink, label);
      walkElements(definition, (descendant) => {
        const isBacklink =
          descendant.tag === 'a' &&
          descendant.attrs.href?.startsWith('#') &&
          (referenceIds.has(descendant.attrs.href.slice(1)) || /^[↩↑^]/.test(getNormalizedText(descendant)));
        const isNumber =
          descendant.size < 30 &&
          (/(?:^|\s)label(?:\s|$)|back(?:link|ref)/.test(getClassAttribute(descendant)) ||
            (descendant === node && descendant.size < 6));
        if (isBacklink || isNumber) footnotes.omittedNodes.add(descendant);
      });
    }
    const targetId = footnotes.omittedNodes.has(node) ? undefined : getFootnoteTarget(node);
    if (targetId) {
      pendingReferences.getOrInsert(targetId, []).push(node);
      referenceIds.add(id).add(node.parent?.attrs.id);
    }
    const noteText = node.size > 0 && node.size < 6 ? getAttributeNote(node) : undefined;
    if (noteText && !attributeNotes.has(node.parent ?? node)) attributeNotes.set(node, noteText);
  };
  walkElements(root, (node) => {
    if (footnotes.omittedNodes.size > 0 && footnotes.omittedNodes.has(node)) return false;
    const isPossibleReference = node.tag === 'a' ? node.size <= 12 : node.size < 6 && node.hasUncommonAttribute;
    if (isPossibleReference || pendingReferences.size > 0) visitCandidate(node);
    return true;
  });
  for (const [reference, noteText] of attributeNotes) {
    if (footnotes.references.has(reference) || findDescendant(reference, (node) => footnotes.references.has(node)))
      continue;
    const label = createLabel(reference);
    const definition = new Node('p');
    definition.append(createTextNode(noteText));
    footnotes.references.set(reference, label);
    footnotes.definitions.set(definition, label);
    footnotes.detachedDefinitions.push(definition);
  }
  return footnotes;
}

/** Returns the text of a footnote that is in an attribute of its reference `node`, for a tooltip. */
function getAttributeNote(node: Node): string | undefined {
  const { attrs } = node;
  const text =
    attrs['data-footnote-content'] ??
    attrs['data-note'] ??
    attrs['data-content'] ??
    attrs['data-tooltip'] ??
    attrs.title;
  // A short title that mentions a note describes the link: "Jump to footnote 1".
  if (!text || text.length < 12 || (text.length < 40 && /note|reference/i.test(text))) return undefined;
  const isSuperscript = node.tag === 'sup' || node.parent?.tag === 'sup' || node.children[0]?.tag === 'sup';
  const isReference =
    (isSuperscript || /note|\bfn\b/i.test(getClassAttribute(node))) &&
    /^(?:#|javascript:|$)/.test(attrs.href ?? '') &&
    /^[[(]?(?:\d+|[a-z]|[*†‡§]+)[\])]?$/.test(getNormalizedText(node));
  return isReference ? getNormalizedText(parseHtml(text) ?? createTextNode(text)) : undefined;
}
