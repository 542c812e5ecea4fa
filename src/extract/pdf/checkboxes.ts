import { containsCenter, getCenterY, getHeight, getWidth } from './geometry.ts';
import type { Box, Run } from './model.ts';
import type { PageFrame } from './page-frame.ts';
import { allocateBytes, pdfium, readScratchFloat, readString, scratchPointer } from './pdfium.ts';

/** A check box or a radio button. */
export interface Checkbox extends Box {
  isChecked: boolean;
}

/** A small path that may be the frame of a check box or the mark in one. */
export interface Shape extends Box {
  kind: 'frame' | 'mark';
}

const widgetSubtype = 20;
const hiddenFlags = 2 | 32;
const maxCheckboxesPerPage = 1000;

/**
 * Returns the check box and radio button fields of `page`, and removes them from it. Their appearance is a drawing or a
 * symbol font's letter, so flattening them would lose or garble their state.
 */
export function extractCheckboxFields(page: number, frame: PageFrame): Checkbox[] {
  const checkboxes: Checkbox[] = [];
  using stateKey = allocateBytes(Buffer.from('AS\0'));
  using typeKey = allocateBytes(Buffer.from('FT\0'));
  for (
    let index = pdfium.FPDFPage_GetAnnotCount(page) - 1;
    index >= 0 && checkboxes.length < maxCheckboxesPerPage;
    index--
  ) {
    const annotation = pdfium.FPDFPage_GetAnnot(page, index);
    const readValue = ({ pointer }: { pointer: number }): string =>
      readString('utf16le', (buffer, byteLength) =>
        pdfium.FPDFAnnot_GetStringValue(annotation, pointer, buffer, byteLength),
      );
    const isVisibleWidget =
      pdfium.FPDFAnnot_GetSubtype(annotation) === widgetSubtype &&
      !(pdfium.FPDFAnnot_GetFlags(annotation) & hiddenFlags);
    // A radio button inherits its field type from its parent, so it has none of its own.
    const state = isVisibleWidget && ['Btn', ''].includes(readValue(typeKey)) ? readValue(stateKey) : '';
    if (state && pdfium.FPDFAnnot_GetRect(annotation, scratchPointer)) {
      const box = frame.createBox(readScratchFloat(0), readScratchFloat(1), readScratchFloat(2), readScratchFloat(3));
      checkboxes.push({ ...box, isChecked: state !== 'Off' });
    }
    pdfium.FPDFPage_CloseAnnot(annotation);
    if (state) pdfium.FPDFPage_RemoveAnnot(page, index);
  }
  return checkboxes;
}

/**
 * Returns the check boxes that are drawn on a page, as in a printed form. Returns none unless one is checked, because an
 * empty square is also a bullet or a legend key.
 */
export function findDrawnCheckboxes(shapes: Shape[]): Checkbox[] {
  if (shapes.length > maxCheckboxesPerPage) return [];
  const frames: Shape[] = [];
  for (const shape of shapes)
    if (shape.kind === 'frame' && !frames.some((frame) => containsCenter(frame, shape))) frames.push(shape);
  const marks = shapes.filter((shape) => shape.kind === 'mark');
  const checkboxes = frames.map((frame) => ({
    ...frame,
    isChecked: marks.some((mark) => containsCenter(frame, mark) && getWidth(mark) < 1.5 * getWidth(frame)),
  }));
  return checkboxes.some((checkbox) => checkbox.isChecked) ? checkboxes : [];
}

/** Inserts ☒ or ☐ into `runs` for each of `checkboxes`, on the baseline of the nearest text beside it. */
export function addCheckboxes(runs: Run[], checkboxes: Checkbox[]): void {
  for (const checkbox of checkboxes) {
    const { x0, x1, isChecked } = checkbox;
    const computeDistance = (run: Run): number => Math.max(run.x0 - x1, x0 - run.x1);
    const [label] = runs
      .filter((run) => Math.abs(getCenterY(run) - getCenterY(checkbox)) < Math.max(run.size, getHeight(checkbox)) / 2)
      .sort((a, b) => computeDistance(a) - computeDistance(b));
    if (!label) continue;
    const text = isChecked ? '☒' : '☐';
    const labelIndex = runs.indexOf(label);
    // The page may print an empty box under the field.
    if (containsCenter(checkbox, label) && label.text.length === 1) label.text = text;
    else runs.splice(labelIndex + Number(label.x0 < x0), 0, { ...label, x0, x1, text, style: 0, link: undefined });
  }
}
