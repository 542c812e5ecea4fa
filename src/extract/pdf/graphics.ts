import type { Shape } from './checkboxes.ts';
import type { PageFrame } from './page-frame.ts';
import { computeBoundingBox, getHeight, getWidth } from './geometry.ts';
import type { Box } from './model.ts';
import { readScratchFloat, readScratchInt, pdfium, scratchPointer } from './pdfium.ts';

export interface Graphics {
  rules: Box[];
  images: Box[];
  /** Embedded drawings, such as a chart. */
  drawings: Box[];
  /** Small shapes. Browsers draw list bullets this way. */
  dots: Box[];
  /** Paths of the size of a check box. */
  shapes: Shape[];
  /** The number of path segments in filled shapes. Text converted to outlines has thousands. */
  outlineSegmentCount: number;
}

type Matrix = Record<'a' | 'b' | 'c' | 'd' | 'e' | 'f', number>;

const objectType = { path: 2, image: 3, form: 5 };
const segmentType = { line: 0, curve: 1, move: 2 };
const maxShapeSize = 20;
const maxRuleThickness = 2.5;
const maxLongRuleThickness = 3.5;
/**
 * A page with more rules is assumed to be a plot or a map. Its rules are discarded: table detection would be too slow.
 */
const maxRules = 4000;

/** Collects the non-text objects of `page`. */
export function readGraphics(page: number, frame: PageFrame): Graphics {
  const graphics: Graphics = { rules: [], images: [], drawings: [], dots: [], shapes: [], outlineSegmentCount: 0 };

  const transformBox = ({ a, b, c, d, e, f }: Matrix, xa: number, ya: number, xb: number, yb: number): Box =>
    frame.createBox(a * xa + c * ya + e, b * xa + d * ya + f, a * xb + c * yb + e, b * xb + d * yb + f);

  function addRule(box: Box): boolean {
    const length = Math.max(getWidth(box), getHeight(box));
    const isThin =
      Math.min(getWidth(box), getHeight(box)) <= (length > maxShapeSize ? maxLongRuleThickness : maxRuleThickness);
    if (isThin && length > 2 * maxRuleThickness) graphics.rules.push(box);
    return isThin;
  }

  /** Calls `onSegment` with the type and end point of each segment of `path`, until it returns false. */
  function visitSegments(path: number, onSegment: (type: number, x: number, y: number) => boolean): void {
    const segmentCount = pdfium.FPDFPath_CountSegments(path);
    for (let index = 0; index < segmentCount; index++) {
      const segment = pdfium.FPDFPath_GetPathSegment(path, index);
      pdfium.FPDFPathSegment_GetPoint(segment, scratchPointer, scratchPointer + 4);
      if (!onSegment(pdfium.FPDFPathSegment_GetType(segment), readScratchFloat(0), readScratchFloat(1))) return;
    }
  }

  function addStrokedPath(path: number, matrix: Matrix): void {
    let previousX = 0;
    let previousY = 0;
    visitSegments(path, (type, x, y) => {
      if (type === segmentType.line) addRule(transformBox(matrix, previousX, previousY, x, y));
      previousX = x;
      previousY = y;
      return true;
    });
  }

  /** Adds the thin subpaths of a filled `path` without curves. Some programs draw all borders of a table as one path. */
  function addFilledPath(path: number, matrix: Matrix): void {
    let subpaths: Box[] = [];
    visitSegments(path, (type, x, y) => {
      const point = transformBox(matrix, x, y, x, y);
      if (type === segmentType.curve) subpaths = [];
      else subpaths.push(type === segmentType.move ? point : computeBoundingBox([subpaths.pop() ?? point, point]));
      return type !== segmentType.curve;
    });
    for (const subpath of subpaths) addRule(subpath);
  }

  /** Adds a small `path` as a mark if it has a diagonal line, or else as a frame if it is a square or a circle. */
  function addShape(path: number, box: Box): void {
    let previousX = 0;
    let previousY = 0;
    let hasDiagonal = false;
    visitSegments(path, (type, x, y) => {
      const [shortSide, longSide] = [Math.abs(x - previousX), Math.abs(y - previousY)].sort((a, b) => a - b);
      hasDiagonal = type === segmentType.line && shortSide! > 0.3 * longSide!;
      previousX = x;
      previousY = y;
      return !hasDiagonal;
    });
    if (hasDiagonal) graphics.shapes.push({ ...box, kind: 'mark' });
    else if (getWidth(box) >= 7 && Math.abs(getWidth(box) - getHeight(box)) < 1)
      graphics.shapes.push({ ...box, kind: 'frame' });
  }

  function addPath(path: number, box: Box, parentMatrix: Matrix): void {
    const segmentCount = pdfium.FPDFPath_CountSegments(path);
    pdfium.FPDFPath_GetDrawMode(path, scratchPointer, scratchPointer + 4);
    const isStroked = readScratchInt(1) !== 0;
    if (!isStroked) graphics.outlineSegmentCount += segmentCount;
    if (graphics.rules.length > maxRules) return;
    if (isStroked) addStrokedPath(path, computeMatrix(path, parentMatrix));
    else if (segmentCount > 7 && Math.max(getWidth(box), getHeight(box)) > maxShapeSize)
      addFilledPath(path, computeMatrix(path, parentMatrix));
  }

  function visitObject(object: number, parentMatrix: Matrix): void {
    const type = pdfium.FPDFPageObj_GetType(object);
    if (type !== objectType.path && type !== objectType.image && type !== objectType.form) return;
    pdfium.FPDFPageObj_GetBounds(object, scratchPointer, scratchPointer + 4, scratchPointer + 8, scratchPointer + 12);
    const box = transformBox(
      parentMatrix,
      readScratchFloat(0),
      readScratchFloat(1),
      readScratchFloat(2),
      readScratchFloat(3),
    );
    if (type === objectType.image) {
      if (!addRule(box)) graphics.images.push(box);
    } else if (type === objectType.path) {
      if (Math.min(getWidth(box), getHeight(box)) > 4 && Math.max(getWidth(box), getHeight(box)) < maxShapeSize)
        addShape(object, box);
      if (getWidth(box) < 7 && getWidth(box) > 2 && Math.abs(getWidth(box) - getHeight(box)) < 0.5)
        graphics.dots.push(box);
      else if (!addRule(box)) addPath(object, box, parentMatrix);
    } else {
      const matrix = computeMatrix(object, parentMatrix);
      const objectCount = pdfium.FPDFFormObj_CountObjects(object);
      if (objectCount > 10) graphics.drawings.push(box);
      for (let index = 0; index < objectCount; index++)
        visitObject(pdfium.FPDFFormObj_GetObject(object, index), matrix);
    }
  }

  const identity: Matrix = { a: 1, b: 0, c: 0, d: 1, e: 0, f: 0 };
  const objectCount = pdfium.FPDFPage_CountObjects(page);
  for (let index = 0; index < objectCount; index++) visitObject(pdfium.FPDFPage_GetObject(page, index), identity);
  if (graphics.rules.length > maxRules) graphics.rules = [];
  return graphics;
}

/** Returns the matrix of `object` multiplied by its parent's matrix. */
function computeMatrix(object: number, { a, b, c, d, e, f }: Matrix): Matrix {
  pdfium.FPDFPageObj_GetMatrix(object, scratchPointer);
  const transformX = (index: number): number => readScratchFloat(index) * a + readScratchFloat(index + 1) * c;
  const transformY = (index: number): number => readScratchFloat(index) * b + readScratchFloat(index + 1) * d;
  return {
    a: transformX(0),
    b: transformY(0),
    c: transformX(2),
    d: transformY(2),
    e: transformX(4) + e,
    f: transformY(4) + f,
  };
}
