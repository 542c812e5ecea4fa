import { containsCenter, computeBoundingBox, getWidth } from './geometry.ts';
import { type Block, type BodyText, type Box, createBlock } from './model.ts';
import { sectionNumberPattern, sentenceEndPattern } from './patterns.ts';

const maxFigures = 100;

/**
 * Adds a `figure` block for each of `figureBoxes`, and reclassifies the labels of images and charts as `figure` so that
 * they are not treated as headings or paragraphs.
 */
export function addFigures(blocks: Block[], figureBoxes: Box[], body: BodyText): void {
  const { x0: left } = computeBoundingBox(blocks);
  const isLabel = ({ kind, lines, x0 }: Block): boolean => {
    if (kind === 'caption' || kind === 'footnote' || kind === 'code' || kind === 'list_item') return false;
    if (kind === 'section_header') return !sectionNumberPattern.test(lines[0]!.text) && x0 > left + body.size;
    return (
      !sentenceEndPattern.test(lines.at(-1)!.text) &&
      lines.every((line) => line.text.length < 50 || getWidth(line) < 15 * body.size)
    );
  };
  const figures = figureBoxes.slice(0, maxFigures);
  for (const [index, block] of blocks.entries()) {
    if (block.kind !== 'table' && figures.some((figure) => containsCenter(figure, block)) && isLabel(block))
      block.kind = 'figure';
    if (block.kind !== 'caption' || !/^fig/i.test(block.lines[0]!.text)) continue;
    for (
      let labelIndex = index - 1;
      labelIndex >= 0 && blocks[labelIndex]!.y0 < block.y0 && isLabel(blocks[labelIndex]!);
      labelIndex--
    ) {
      if (blocks[labelIndex]!.kind !== 'table') blocks[labelIndex]!.kind = 'figure';
    }
  }
  for (const figure of figures) {
    const nextBlockIndex = blocks.findIndex(
      (block) => block.y0 > figure.y0 && block.x0 < figure.x1 && block.x1 > figure.x0,
    );
    blocks.splice(nextBlockIndex < 0 ? blocks.length : nextBlockIndex, 0, createBlock('figure', [], figure));
  }
}
