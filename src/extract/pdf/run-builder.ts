import { hairSpace, joinSpacedLetters, decodeLargeSymbols } from './characters.ts';
import { detectFontStyle, estimateFontSize } from './fonts.ts';
import type { PageFrame } from './page-frame.ts';
import { containsCenter, rotateBox } from './geometry.ts';
import { type Box, type Layer, type Run, Style } from './model.ts';
import { hangulPattern, unspacedScriptPattern } from './patterns.ts';
import { readScratchDouble, readScratchFloat, pdfium, scratchPointer } from './pdfium.ts';
import { extractVerticalText } from './vertical.ts';

export interface PageLink extends Box {
  url: string;
}

const { FPDFText_GetUnicode, FPDFText_GetTextObject, FPDFText_GetLooseCharBox } = pdfium;

function findLinkUrl(links: PageLink[], word: Box): string | undefined {
  for (const link of links) if (containsCenter(link, word)) return link.url;
  return undefined;
}

/** Groups characters into words, and words into runs. */
export class RunBuilder {
  readonly #textPage: number;
  readonly #frame: PageFrame;
  readonly #links: PageLink[];
  readonly #rules: Box[];
  readonly #styleByFont = new Map<number, number>();
  readonly #sizeByFont = new Map<number, number>();
  /** Indexed by the rotation, in quarter turns, that makes the text upright. */
  readonly #runsByRotation: Run[][] = [[], [], [], []];
  /** The text object that draws the current word. */
  readonly #textObject = { handle: 0, startIndex: 0, rotation: 0, size: 0.5, style: 0, baseline: 0.5 };
  /** The current word. Its edges are in PDF coordinates, and `gap` is the gap before its last character, in em. */
  readonly #word = {
    text: '',
    startIndex: 0,
    hasLeadingSpace: false,
    left: 0.5,
    top: 0.5,
    right: 0.5,
    bottom: 0.5,
    gap: 0.5,
  };

  #previousKind: 'word' | 'letter' | 'isolated' = 'word';

  constructor(textPage: number, frame: PageFrame, links: PageLink[], rules: Box[]) {
    this.#textPage = textPage;
    this.#frame = frame;
    this.#links = links;
    this.#rules = rules;
  }

  addCharacter(character: string, index: number, hasLeadingSpace: boolean): void {
    const word = this.#word;
    const handle = FPDFText_GetTextObject(this.#textPage, index);
    const isSameObject = handle === this.#textObject.handle;
    if (!isSameObject) {
      this.endWord();
      this.#loadTextObject(handle, index);
    }
    FPDFText_GetLooseCharBox(this.#textPage, index, scratchPointer);
    const left = readScratchFloat(0);
    const top = readScratchFloat(1);
    const right = readScratchFloat(2);
    const bottom = readScratchFloat(3);

    // Correct the spaces by position. Ghostscript encodes word gaps as letter spacing and kerning as space characters,
    // and PDFium considers only the characters.
    const gap =
      isSameObject && word.text && !this.#textObject.rotation
        ? (left - word.right) / this.#textObject.size
        : Number.NaN;
    if (hasLeadingSpace) {
      const isKerning = gap > -0.2 && gap < 0.04 && this.#hasReliableGap();
      hasLeadingSpace = !isKerning;
    } else {
      hasLeadingSpace = gap > 0.17 && this.#isWordBoundary(gap, index);
    }
    if (hasLeadingSpace) this.endWord();
    if (word.text) {
      word.text += character;
      word.gap = gap;
      if (left < word.left) word.left = left;
      if (top > word.top) word.top = top;
      if (right > word.right) word.right = right;
      if (bottom < word.bottom) word.bottom = bottom;
    } else {
      word.text = character;
      word.startIndex = index;
      word.hasLeadingSpace ||= hasLeadingSpace;
      word.gap = Number.NaN;
      word.left = left;
      word.top = top;
      word.right = right;
      word.bottom = bottom;
    }
  }

  /**
   * Returns whether the last glyph has no overhang (italics, math and `f` do), so that the gap after it is reliable.
   */
  #hasReliableGap(): boolean {
    return !(this.#textObject.style & (Style.italic | Style.math)) && /[a-eg-zA-Z]$/.test(this.#word.text);
  }

  /** Returns whether `gap` ends a word. In a letter-spaced word, it equals the previous gap or the next two. */
  #isWordBoundary(gap: number, index: number): boolean {
    if (Math.abs(gap - this.#word.gap) < 0.1) return false;
    for (let nextIndex = index + 1; nextIndex <= index + 2; nextIndex++) {
      if (FPDFText_GetUnicode(this.#textPage, nextIndex) <= 32)
        return !/^\p{Lu}$/u.test(this.#word.text) || this.#word.text === 'A';
      const right = readScratchFloat(2);
      FPDFText_GetLooseCharBox(this.#textPage, nextIndex, scratchPointer);
      if (Math.abs((readScratchFloat(0) - right) / this.#textObject.size - gap) > 0.1) return true;
    }
    return false;
  }

  endWord(isIsolated = false): void {
    const { startIndex, left, top, right, bottom } = this.#word;
    let { hasLeadingSpace } = this.#word;
    const { size, style, rotation, baseline } = this.#textObject;
    const text = style & Style.large ? decodeLargeSymbols(this.#word.text) : this.#word.text;
    this.#word.text = '';
    if (!text) return;
    this.#word.hasLeadingSpace = false;
    const frame = this.#frame;
    const pageBox = frame.createBox(left, top, right, bottom);
    if (!(pageBox.x1 >= 0 && pageBox.x0 <= frame.width && pageBox.y1 >= 0 && pageBox.y0 <= frame.height)) return;

    const { x0, x1, y1: bottomEdge } = rotateBox(pageBox, frame, rotation);
    const isVertical =
      text.length > 1 && bottomEdge > baseline + size && x1 - x0 < 2.1 * size && unspacedScriptPattern.test(text);
    const link = findLinkUrl(this.#links, pageBox);

    const runs = this.#runsByRotation[rotation]!;
    const run = isIsolated || isVertical || this.#previousKind === 'isolated' ? undefined : runs.at(-1);
    const isLetter = text.length === 1 && !(style & Style.math) && /\p{L}/u.test(text);
    const followsLetter = this.#previousKind === 'letter';
    if (isIsolated) this.#previousKind = 'isolated';
    else this.#previousKind = isLetter ? 'letter' : 'word';
    if (
      run?.style === style &&
      run.size === size &&
      run.link === link &&
      Math.abs(run.baseline - baseline) < 0.1 * size
    ) {
      const gap = (x0 - run.x1) / size;
      hasLeadingSpace ||= gap > 0.2;
      // Whether a narrow gap in monospace text is a space depends on the rest of its code block.
      const isAmbiguousGap = style & Style.mono && gap > 0.04 && gap < 0.4 && !this.#followsSpaceCharacter(startIndex);
      if (
        !isAmbiguousGap &&
        gap < 0.5 &&
        gap > -0.7 &&
        !(gap > 0.1 && startIndex === this.#textObject.startIndex && this.#hasRuleBetween(run, x0))
      ) {
        const space =
          isLetter && followsLetter && gap < 0.3 && !this.#followsSpaceCharacter(startIndex) ? hairSpace : ' ';
        run.text += hasLeadingSpace ? space + text : text;
        run.x1 = Math.max(run.x1, x1);
        return;
      }
    }
    const y0 = baseline - 0.8 * size;

    const y1 = isVertical ? bottomEdge : y0 + size;
    runs.push({
      x0,
      y0,
      x1,
      y1,
      text,
      baseline,
      size,
      style,
      order: runs.length,
      hasLeadingSpace,
      followsSpaceCharacter: hangulPattern.test(text[0]!) && this.#followsSpaceCharacter(startIndex),
      link,
      confidence: undefined,
    });
  }

  /** Returns whether a rule lies between a run and `x`. In a dense table, cell gaps are no wider than word gaps. */
  #hasRuleBetween({ x1, baseline, size }: Run, x: number): boolean {
    return this.#rules.some((rule) => {
      const stroke = rotateBox(rule, this.#frame, this.#textObject.rotation);
      return stroke.x0 > x1 - 1 && stroke.x1 < x + 1 && stroke.y0 < baseline - size / 2 && stroke.y1 > baseline;
    });
  }

  /** Returns whether the file has a space character before `index`, ignoring the whitespace that PDFium generated. */
  #followsSpaceCharacter(index: number): boolean {
    let previousIndex = index - 1;
    while (pdfium.FPDFText_IsGenerated(this.#textPage, previousIndex) === 1) previousIndex--;
    return FPDFText_GetUnicode(this.#textPage, previousIndex) === 32;
  }

  #loadTextObject(handle: number, index: number): void {
    const textObject = this.#textObject;
    textObject.handle = handle;
    textObject.startIndex = index;
    const font = pdfium.FPDFTextObj_GetFont(handle);
    textObject.style = this.#styleByFont.getOrInsertComputed(font, detectFontStyle);

    const nominalSize = pdfium.FPDFText_GetFontSize(this.#textPage, index);
    pdfium.FPDFText_GetMatrix(this.#textPage, index, scratchPointer);
    const a = readScratchFloat(0) * nominalSize;
    const b = readScratchFloat(1) * nominalSize;
    const size = Math.abs((a * readScratchFloat(3) - b * readScratchFloat(2)) * nominalSize) / Math.sqrt(a * a + b * b);
    const effectiveSize =
      size >= 1.5
        ? size
        : this.#sizeByFont.getOrInsertComputed(font, () => estimateFontSize(this.#textPage, font, index));
    textObject.size = Math.max(0.5, Math.round(effectiveSize * 10) / 10 || 0);
    if (Math.abs(a) >= Math.abs(b)) textObject.rotation = a >= 0 ? 0 : 2;
    else textObject.rotation = b > 0 ? 1 : 3;
    if (Math.min(Math.abs(a), Math.abs(b)) > 0.25 * Math.max(Math.abs(a), Math.abs(b)))
      textObject.style |= Style.diagonal;

    pdfium.FPDFText_GetCharOrigin(this.#textPage, index, scratchPointer, scratchPointer + 8);
    textObject.baseline = this.#frame.createBox(
      readScratchDouble(0),
      readScratchDouble(1),
      readScratchDouble(0),
      readScratchDouble(1),
      textObject.rotation,
    ).y0;
    // The origin of a large symbol is at its top.
    if (textObject.style & Style.large) textObject.baseline += 0.8 * textObject.size;
  }

  buildLayers(): Layer[] {
    for (const runs of this.#runsByRotation)
      for (const run of runs) if (run.text.includes(hairSpace)) run.text = joinSpacedLetters(run.text);
    const { horizontal, vertical } = extractVerticalText(this.#runsByRotation[0]!, this.#frame);
    this.#runsByRotation[0] = horizontal;
    this.#runsByRotation[3] = this.#runsByRotation[3]!.concat(vertical);
    const getTextLength = ({ runs }: Layer): number => runs.reduce((sum, run) => sum + run.text.length, 0);
    return this.#runsByRotation
      .map((runs, rotation) => ({ rotation: (rotation - this.#frame.rotation) & 3, runs }))
      .filter(({ runs }) => runs.length)
      .sort((a, b) => getTextLength(b) - getTextLength(a));
  }
}
