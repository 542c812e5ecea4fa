import { buffer } from 'node:stream/consumers';
import PDFDocument from 'pdfkit';
import { defaultExtractOptions } from '../../src/core/options.ts';

/** Creates a Letter-size PDF. Each function in `pages` draws one page with PDFKit. */
export function makePdf(pages, options = {}) {
  const pdf = new PDFDocument({ autoFirstPage: false, ...options });
  for (const drawPage of pages) drawPage(pdf.addPage().font('Times-Roman').fontSize(11));
  pdf.end();
  return buffer(pdf);
}

/** Draws `lines` from (`x`, `y`) downward, `leading` points apart, without wrapping. */
export function drawLines(pdf, lines, x, y, leading = 14) {
  for (const [lineIndex, line] of lines.entries()) pdf.text(line, x, y + lineIndex * leading, { lineBreak: false });
}

/** Draws a grayscale image (`{ pixels, width, height }`) over the whole page, like a scanned page. */
export function drawScan(pdf, { pixels, width, height }) {
  const image = pdf.ref({
    Type: 'XObject',
    Subtype: 'Image',
    Width: width,
    Height: height,
    ColorSpace: 'DeviceGray',
    BitsPerComponent: 8,
  });
  image.end(pixels);
  pdf.page.xobjects.Scan = image;
  pdf.addContent(`q ${pdf.page.width} 0 0 ${-pdf.page.height} 0 ${pdf.page.height} cm /Scan Do Q`);
}

export function createDocumentInput(body, { pdf, ...options } = {}) {
  return {
    url: 'https://mill.example/files/report',
    body,
    options: { ...defaultExtractOptions, ...options, pdf: { ...defaultExtractOptions.pdf, ...pdf } },
  };
}
