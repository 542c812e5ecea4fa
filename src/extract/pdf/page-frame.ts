import { type Size, rotateBox } from './geometry.ts';
import type { Box } from './model.ts';
import { readScratchFloat, pdfium, scratchPointer } from './pdfium.ts';

/** A page's visible area before `/Rotate` is applied. Converts PDF coordinates to boxes. */
export class PageFrame implements Size {
  readonly width: number;
  readonly height: number;
  readonly left: number;
  readonly top: number;
  /** The page's `/Rotate` value, in clockwise quarter turns. */
  readonly rotation: number;

  constructor(page: number) {
    pdfium.FPDF_GetPageBoundingBox(page, scratchPointer);
    this.left = readScratchFloat(0);
    this.top = readScratchFloat(1);
    this.width = readScratchFloat(2) - this.left;
    this.height = this.top - readScratchFloat(3);
    this.rotation = pdfium.FPDFPage_GetRotation(page);
  }

  /**
   * Returns the box with corners (`xa`, `ya`) and (`xb`, `yb`), after the page is rotated by `rotation` quarter turns.
   */
  createBox(xa: number, ya: number, xb: number, yb: number, rotation = 0): Box {
    const x0 = Math.min(xa, xb) - this.left;
    const x1 = Math.max(xa, xb) - this.left;
    return rotateBox({ x0, y0: this.top - Math.max(ya, yb), x1, y1: this.top - Math.min(ya, yb) }, this, rotation);
  }
}
