import { PageFrame } from './page-frame.ts';
import { rotateSize } from './geometry.ts';
import { getMemoryViews, pdfium } from './pdfium.ts';

export interface Raster {
  /** 8-bit grayscale, one byte per pixel. */
  pixels: Buffer;
  width: number;
  height: number;
  /** Pixels per point. */
  scale: number;
}

const maxPixels = 9_000_000;
const grayscaleFormat = 1;
const renderAnnotationsFlag = 1;

export function renderPage(page: number, width: number, height: number, rotation = 0): Buffer {
  const pointer = pdfium.malloc(width * height);
  const bitmap = pdfium.FPDFBitmap_CreateEx(width, height, grayscaleFormat, pointer, width);
  pdfium.FPDFBitmap_FillRect(bitmap, 0, 0, width, height, 0xffffffff);
  pdfium.FPDF_RenderPageBitmap(bitmap, page, 0, 0, width, height, rotation, renderAnnotationsFlag);
  const pixels = Buffer.from(getMemoryViews().bytes.subarray(pointer, pointer + width * height));
  pdfium.FPDFBitmap_Destroy(bitmap);
  pdfium.free(pointer);
  return pixels;
}

/** Renders the page at `index`, rotated clockwise by `rotation` quarter turns. The page must be loadable. */
export function rasterizePage(document: number, index: number, dpi: number, rotation = 0): Raster {
  const page = pdfium.FPDF_LoadPage(document, index);
  const frame = new PageFrame(page);
  const sizeInPoints = rotateSize(frame, frame.rotation + rotation);
  const scale = Math.min(dpi / 72, Math.sqrt(maxPixels / (sizeInPoints.width * sizeInPoints.height)));
  const width = Math.ceil(sizeInPoints.width * scale);
  const height = Math.ceil(sizeInPoints.height * scale);
  const pixels = renderPage(page, width, height, rotation);
  pdfium.FPDF_ClosePage(page);
  return { pixels, width, height, scale };
}

/**
 * Returns whether the page at `index` may contain text: at 96 dpi, 3 consecutive pixel rows each cross at least 18
 * strokes, which is about a dozen letters.
 */
export function hasTextLikePixels(document: number, index: number): boolean {
  const { pixels, width, height } = rasterizePage(document, index, 96);
  let textRowCount = 0;
  for (let y = 0; y < height && textRowCount < 3; y++) {
    let strokeCount = 0;
    let inStroke = false;
    for (let offset = y * width + 2; offset < (y + 1) * width; offset++) {
      const isDarkEdge = pixels[offset - 2]! - pixels[offset]! > 50;
      if (isDarkEdge && !inStroke) strokeCount++;
      inStroke = isDarkEdge;
    }
    textRowCount = strokeCount >= 18 ? textRowCount + 1 : 0;
  }
  return textRowCount >= 3;
}
