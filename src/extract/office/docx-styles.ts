import type { Node } from '../html/tree.ts';
import { findChild, getChildren, getValue, isTrue } from './xml.ts';

/** Limits a `basedOn` chain, which a corrupt file can make cyclic. */
const maxInheritanceDepth = 20;

/** The styles of a Word file. */
export class DocxStyles {
  readonly #stylesById: Map<string | undefined, Node>;
  readonly #chainsById = new Map<string | undefined, Node[]>();
  readonly defaultParagraphStyleId: string | undefined;
  readonly defaultRunProperties: Node | undefined;

  constructor(root: Node) {
    const styles = getChildren(root, 'style');
    this.#stylesById = new Map(styles.map((style) => [style.attrs.styleId ?? '', style]));
    this.defaultParagraphStyleId = styles.find(
      ({ attrs }) => attrs.type === 'paragraph' && isTrue(attrs.default),
    )?.attrs.styleId;
    this.defaultRunProperties = findChild(root, 'docDefaults', 'rPrDefault', 'rPr');
  }

  /** Returns the style `id` and the styles that it inherits from, nearest first. */
  getChain(id: string | undefined): Node[] {
    return this.#chainsById.getOrInsertComputed(id, () => {
      const chain: Node[] = [];
      let style = this.#stylesById.get(id);
      while (style && chain.length < maxInheritanceDepth) {
        chain.push(style);
        style = this.#stylesById.get(getValue(style, 'basedOn'));
      }
      return chain;
    });
  }
}

/** Returns the element at `path` in the first of `sources` that has it. */
export function findProperty(sources: (Node | undefined)[], ...path: string[]): Node | undefined {
  for (const source of sources) {
    const property = findChild(source, ...path);
    if (property) return property;
  }
  return undefined;
}
