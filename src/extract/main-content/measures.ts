import { findDescendant, type Node } from '../html/tree.ts';
import type { Block, BlockLayout } from './blocks.ts';
import { appendWordHashes, combineHashes } from './words.ts';

const maxWordCount = 32;
const maxScannedChars = 240;

/** What the features need from the nodes of one block, collected in one traversal and without building its text. */
export class BlockMeasures {
  /** Hashes of the first words. */
  readonly words: number[] = [];
  /** The number of non-whitespace characters that `textHash` and the four counts below cover. */
  scannedCount = 0;
  textHash = 0;
  digitCount = 0;
  uppercaseCount = 0;
  punctuationCount = 0;
  currencyCount = 0;
  linkCount = 0;
  fragmentLinkCount = 0;
  externalLinkCount = 0;
  itemCount = 0;
  imageCount = 0;
  controlCount = 0;
  timeCount = 0;
  lineBreakCount = 0;
  boldSize = 0;
  italicSize = 0;
  startsWithLink = false;
  /** Whether the first link follows a short label with a colon, as in "Read more: …". */
  hasLabeledLink = false;
  endsWithLink = false;
  /** The last text node with any text. */
  lastText = '';
  /** The inline elements with over half of the block's text. Their class names describe the block. */
  readonly wrappers: Node[] = [];
  readonly #block: Block;
  readonly #host: string;

  /** A link whose absolute URL does not contain `host` is external. */
  constructor(block: Block, host: string) {
    this.#block = block;
    this.#host = host;
    for (const node of block.nodes) this.#visitNode(node, false);
  }

  #visitNode(node: Node, isInLink: boolean): void {
    const { tag, size } = node;
    if (tag === '#text') {
      if (size === 0) return;
      if (this.scannedCount === 0) this.startsWithLink = isInLink;
      if (size > 2 || isInLink) this.endsWithLink = isInLink;
      this.lastText = node.text;
      if (this.words.length < maxWordCount) appendWordHashes(node.text, this.words, maxWordCount);
      this.#scanCharacters(node.text);
      return;
    }
    if (tag === 'a') {
      const href = node.attrs.href ?? '';
      if (this.linkCount === 0 && this.scannedCount < 30)
        this.hasLabeledLink = /[:：»>|]$/.test(this.lastText.trimEnd());
      this.linkCount++;
      if (href.startsWith('#')) this.fragmentLinkCount++;
      else if (href.startsWith('http') && !href.includes(this.#host)) this.externalLinkCount++;
    } else if (tag === 'li' || tag === 'tr' || tag === 'dt') this.itemCount++;
    else if (tag === 'img') this.imageCount++;
    else if (tag === 'br') this.lineBreakCount++;
    else if (tag === 'time') this.timeCount++;
    else if (tag === 'b' || tag === 'strong' || tag === 'code') this.boldSize += size;
    else if (tag === 'i' || tag === 'em' || tag === 'small' || tag === 'cite') this.italicSize += size;
    else if (tag === 'button' || tag === 'label' || tag === 'input') this.controlCount++;
    if (node !== this.#block.container.node) {
      this.controlCount += node.controlCount;
      if (size * 2 > this.#block.size) this.wrappers.push(node);
    }
    for (const child of node.children) this.#visitNode(child, isInLink || tag === 'a');
  }

  #scanCharacters(text: string): void {
    for (let index = 0; index < text.length && this.scannedCount < maxScannedChars; index++) {
      const code = text.charCodeAt(index);
      if (code <= 32) continue;
      this.scannedCount++;
      this.textHash = combineHashes(this.textHash, code);
      if (code >= 97 && code <= 122) continue;
      if (code >= 48 && code <= 57) this.digitCount++;
      else if (code >= 65 && code <= 90) this.uppercaseCount++;
      else if (punctuationCodes.has(code)) this.punctuationCount++;
      else if (currencyCodes.has(code)) this.currencyCount++;
    }
  }
}

const createCodeSet = (characters: string): Set<number> =>
  new Set(characters.split('').map((character) => character.charCodeAt(0)));
const punctuationCodes = createCodeSet(',.、。，،');
const currencyCodes = createCodeSet('$€£¥₹￥円元₽₩');

/** Returns how the text ends: 0 without punctuation, 1 with a colon, 2 truncated, 3 as a question, 4 as a sentence. */
export function classifyEnding({ lastText }: BlockMeasures): number {
  const ending = lastText.trimEnd().slice(-4);
  if (/(?:…|\.\.\.)[\])]?$|[→›>]$/.test(ending)) return 2;
  if (/[.!。！।]["'”“’»«)」]?$/.test(ending)) return 4;
  if (/[?？؟]$/.test(ending)) return 3;
  return Number(/[:：]$/.test(ending));
}

export function hasPrice({ currencyCount, digitCount, scannedCount }: BlockMeasures): boolean {
  return currencyCount > 0 && digitCount > 0 && scannedCount < 90;
}

/** Returns, by block index, the tag of the image or horizontal rule that directly precedes the block. */
export function findPrecedingImagesAndRules({ blocks, textlessRuns }: BlockLayout): (string | undefined)[] {
  const tags: (string | undefined)[] = Array.from({ length: blocks.length + 1 });
  const isImageOrRule = ({ tag }: Node): boolean => tag === 'img' || tag === 'hr';
  for (const { nodes, nextBlockIndex } of textlessRuns) {
    for (const node of nodes)
      tags[nextBlockIndex] =
        (isImageOrRule(node) ? node : findDescendant(node, isImageOrRule))?.tag ?? tags[nextBlockIndex];
  }
  return tags;
}

/** Counts the images and form controls in each container. Both arrays are indexed by `Container.index`. */
export function countImagesAndControls(
  { containers, blocks, textlessRuns }: BlockLayout,
  measures: BlockMeasures[],
): { imageCounts: Int32Array; controlCounts: Int32Array } {
  const imageCounts = new Int32Array(containers.length);
  const controlCounts = new Int32Array(containers.length);
  const addCounts = (index: number, imageCount: number, controlCount: number): void => {
    imageCounts[index] = (imageCounts[index] as number) + imageCount;
    controlCounts[index] = (controlCounts[index] as number) + controlCount;
  };
  const countSubtree = (node: Node, containerIndex: number): void => {
    addCounts(containerIndex, Number(node.tag === 'img'), node.controlCount);
    for (const child of node.children) countSubtree(child, containerIndex);
  };
  for (const { nodes, container } of textlessRuns) for (const node of nodes) countSubtree(node, container.index);
  blocks.forEach(({ container }, index) => {
    const { imageCount, controlCount } = measures[index] as BlockMeasures;
    addCounts(container.index, imageCount, controlCount);
  });
  for (const { index, node, parent } of containers.toReversed()) {
    addCounts(index, 0, node.controlCount);
    if (parent) addCounts(parent.index, imageCounts[index] as number, controlCounts[index] as number);
  }
  return { imageCounts, controlCounts };
}
