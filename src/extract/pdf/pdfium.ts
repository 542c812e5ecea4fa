import { readFileSync } from 'node:fs';
import { PDFiumModule } from '@hyzyla/pdfium';
import { documentLimits, exitOutOfMemory } from '../document-limits.ts';

type WasmFunction = (...args: number[]) => number;
type WasmFunctions<Prefix extends string, Name extends string> = Record<`${Prefix}_${Name}`, WasmFunction>;

/** The parts of PDFium's C interface that are used. Handles and pointers are numbers. */
type Exports = { memory: WebAssembly.Memory; malloc: WasmFunction; free: WasmFunction } & WasmFunctions<
  'FPDF',
  'InitLibrary' | 'LoadMemDocument' | 'GetLastError' | 'CloseDocument' | 'GetMetaText' | 'GetFormType'
> &
  WasmFunctions<'FPDF', 'GetPageCount' | 'LoadPage' | 'ClosePage' | 'GetPageBoundingBox' | 'RenderPageBitmap'> &
  WasmFunctions<'FPDF', 'GetSecurityHandlerRevision' | 'CreateNewDocument' | 'ImportPagesByIndex' | 'SaveAsCopy'> &
  WasmFunctions<'FPDFCatalog', 'GetLanguage'> &
  WasmFunctions<'FPDFPage', 'GetRotation' | 'CountObjects' | 'GetObject' | 'GetAnnotCount' | 'Flatten'> &
  WasmFunctions<'FPDFPage', 'GetAnnot' | 'CloseAnnot' | 'RemoveAnnot'> &
  WasmFunctions<'FPDFAnnot', 'GetSubtype' | 'GetFlags' | 'GetRect' | 'GetStringValue'> &
  WasmFunctions<'FPDFPageObj', 'GetType' | 'GetBounds' | 'GetMatrix'> &
  WasmFunctions<'FPDFFormObj', 'CountObjects' | 'GetObject'> &
  WasmFunctions<'FPDFPath', 'CountSegments' | 'GetPathSegment' | 'GetDrawMode'> &
  WasmFunctions<'FPDFPathSegment', 'GetPoint' | 'GetType'> &
  WasmFunctions<'FPDFText', 'LoadPage' | 'ClosePage' | 'CountChars' | 'GetUnicode' | 'GetTextObject' | 'GetMatrix'> &
  WasmFunctions<'FPDFText', 'GetLooseCharBox' | 'GetCharOrigin' | 'GetFontSize' | 'IsGenerated'> &
  WasmFunctions<'FPDFTextObj', 'GetFont'> &
  WasmFunctions<'FPDFFont', 'GetBaseFontName' | 'GetFlags'> &
  WasmFunctions<'FPDFLink', 'Enumerate' | 'GetAction' | 'GetAnnotRect'> &
  WasmFunctions<'FPDFAction', 'GetURIPath'> &
  WasmFunctions<'FPDFBitmap', 'CreateEx' | 'FillRect' | 'Destroy'>;

const scratchBytes = 16_384;
let views: { bytes: Buffer; floats: Float32Array; doubles: Float64Array; ints: Int32Array };

const module = await PDFiumModule({
  instantiateWasm(imports, onInstantiated) {
    const env = imports.env as Record<'emscripten_resize_heap', WasmFunction>;
    const resize = env.emscripten_resize_heap;
    // V8's heap limit does not cover WebAssembly's memory, and growing that memory detaches every view of it.
    env.emscripten_resize_heap = (bytes) => {
      if (bytes >>> 0 > documentLimits.memoryMb * 2 ** 20) exitOutOfMemory();
      const didGrow = resize(bytes);
      views = createMemoryViews();
      return didGrow;
    };
    const binary = readFileSync(new URL(import.meta.resolve('@hyzyla/pdfium/pdfium.wasm')));
    onInstantiated(new WebAssembly.Instance(new WebAssembly.Module(binary), imports));
  },
});

/** The raw exports: the package's wrappers cost more per call than most of these functions do. */
export const pdfium = { ...module.wasmExports } as unknown as Exports;

/** A buffer for output parameters. Its contents are valid until the next call that writes to it. */
export const scratchPointer = pdfium.malloc(scratchBytes);
views = createMemoryViews();
pdfium.FPDF_InitLibrary();

function createMemoryViews(): typeof views {
  const { buffer } = pdfium.memory;
  return {
    bytes: Buffer.from(buffer),
    floats: new Float32Array(buffer),
    doubles: new Float64Array(buffer),
    ints: new Int32Array(buffer),
  };
}

export const getMemoryViews = (): typeof views => views;
export const readScratchFloat = (index: number): number => views.floats[(scratchPointer >> 2) + index]!;
export const readScratchDouble = (index: number): number => views.doubles[(scratchPointer >> 3) + index]!;
export const readScratchInt = (index: number): number => views.ints[(scratchPointer >> 2) + index]!;

/** Reads a string through `writeString`, which writes a null-terminated string to a buffer and returns its length in bytes. */
export function readString(
  encoding: 'utf8' | 'utf16le',
  writeString: (buffer: number, bytes: number) => number,
): string {
  const length = writeString(scratchPointer, scratchBytes);
  if (length > scratchBytes) return '';
  return views.bytes.toString(encoding, scratchPointer, scratchPointer + length).replaceAll('\0', '');
}

/** Copies `bytes` into PDFium's memory. Disposing of the result frees the copy. */
export function allocateBytes(bytes: Uint8Array): { pointer: number } & Disposable {
  const pointer = pdfium.malloc(bytes.length);
  views.bytes.set(bytes, pointer);
  return { pointer, [Symbol.dispose]: () => void pdfium.free(pointer) };
}

let outputChunks: Buffer[] = [];
const { addFunction } = module as unknown as { addFunction: (callback: WasmFunction, signature: string) => number };
const onWrite = addFunction((_writer, data, length) => {
  outputChunks.push(Buffer.from(views.bytes.subarray(data, data + length)));
  return 1;
}, 'iiii');

/** Serializes `document` with `FPDF_SaveAsCopy`. */
export function saveDocument(document: number): Buffer {
  using writer = allocateBytes(new Uint8Array(Int32Array.of(1, onWrite).buffer));
  pdfium.FPDF_SaveAsCopy(document, writer.pointer, 0);
  const file = Buffer.concat(outputChunks);
  outputChunks = [];
  return file;
}
