import type { Node } from '../html/tree.ts';
import { findChild, findElements } from './xml.ts';

/** Limits a chain of parent styles, which a corrupt file can make cyclic. */
const maxInheritanceDepth = 20;

/** The styles of an OpenDocument file. */
export class OdfStyles {
  readonly #stylesByKey = new Map<string, Node>();

  /** Adds the styles in `root`, which replace those of the same family and name. */
  addStyles(root: Node | undefined): void {
    for (const style of findElements(root, 'style', 'list-style', 'outline-style')) {
      const { family = style.tag, name } = style.attrs;
      this.#stylesByKey.set(`${family} ${family === 'outline-style' ? '' : name}`, style);
    }
  }

  /** Returns the style `name` and the styles that it inherits from, nearest first. */
  getChain(family: string, name: string | undefined): Node[] {
    const chain: Node[] = [];
    let style = this.#stylesByKey.get(`${family} ${name}`);
    while (style && chain.length < maxInheritanceDepth) {
      chain.push(style);
      style = this.#stylesByKey.get(`${family} ${style.attrs['parent-style-name']}`);
    }
    return chain;
  }
}

/** Returns the nearest value of `attribute` in the `propertiesTag` elements of `styles`. */
export function findStyleProperty(styles: Node[], propertiesTag: string, attribute: string): string | undefined {
  return styles.map((style) => findChild(style, propertiesTag)?.attrs[attribute]).find((value) => value !== undefined);
}

/** Returns the text of a space, tab or line break element, and undefined for any other element. */
export function expandWhitespace({ tag, attrs }: Node): string | undefined {
  if (tag === 's') return ' '.repeat(Math.min(Number(attrs.c ?? 1) >>> 0, 200));
  if (tag === 'tab') return '\t';
  return tag === 'line-break' ? '\n' : undefined;
}
