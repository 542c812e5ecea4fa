import { getNormalizedText, Node } from '../html/tree.ts';
import type { Box } from '../pdf/model.ts';
import { findTarget, getTarget, type Part } from './archive.ts';
import { buildElement, buildTable, hasContent } from './blocks.ts';
import { convertGraphic, selectAlternative } from './graphics.ts';
import { convertTextBody } from './pptx-text.ts';
import { sortByPosition } from './reading-order.ts';
import { findChild, findElements, getChildren, isTrue } from './xml.ts';

/** A slide layout or a slide master, with its placeholder shapes. */
interface Template {
  part: Part;
  shapesByIndex: Map<string, Node>;
  shapesByType: Map<string, Node>;
}

interface Slide {
  part: Part;
  layout?: Template;
  master?: Template;
}

interface Shape extends Box {
  blocks: Node[];
  isTitle: boolean;
}

const footerTypes = new Set(['sldNum', 'dt', 'ftr', 'hdr', 'sldImg']);

/** Converts a presentation to a section for each slide that is not hidden. */
export function convertPptx(presentation: Part): Node[] {
  const { archive } = presentation;
  const templates = new Map<string, Template>();
  const loadTemplate = (source: Part | undefined, type: string): Template | undefined => {
    const path = source && findTarget(source.relationships, type);
    if (path === undefined || !archive.hasEntry(path)) return undefined;
    return templates.getOrInsertComputed(path, () => indexPlaceholders(archive.readPart(path)));
  };
  return getChildren(findChild(presentation.root, 'sldIdLst'), 'sldId').flatMap(({ attrs }, index) => {
    const part = archive.readPart(getTarget(presentation, attrs[':id']));
    if (!isTrue(part.root.attrs.show ?? '1')) return [];
    const layout = loadTemplate(part, 'slideLayout');
    const shapes = convertSlide({ part, layout, master: loadTemplate(layout?.part, 'slideMaster') });
    const title = shapes.find((shape) => shape.isTitle);
    const notesPath = findTarget(part.relationships, 'notesSlide');
    const notes =
      notesPath !== undefined && archive.hasEntry(notesPath) ? convertSlide({ part: archive.readPart(notesPath) }) : [];
    if (shapes.length === 0 && notes.length === 0) return [];
    const titleText = title ? `: ${getNormalizedText(buildElement('div', title.blocks))}` : '';
    return [
      buildElement('h2', [`Slide ${index + 1}${titleText}`]),
      ...getBlocksInOrder(shapes.filter((shape) => shape !== title)),
      ...(notes.length > 0 ? [buildElement('h3', ['Notes']), ...getBlocksInOrder(notes)] : []),
    ];
  });
}

const getBlocksInOrder = (shapes: Shape[]): Node[] => sortByPosition(shapes).flatMap((shape) => shape.blocks);
const convertSlide = (slide: Slide): Shape[] => convertShapes(findChild(slide.part.root, 'cSld', 'spTree'), slide);
const findProperties = (shape: Node): Node | undefined => shape.children.find(({ tag }) => tag.startsWith('nv'));

/** Returns the type and index of a placeholder shape. A centered title has the type `title`. */
function getPlaceholder(shape: Node): { type: string; index?: string } | undefined {
  const attrs = findChild(findProperties(shape), 'nvPr', 'ph')?.attrs;
  return attrs && { type: attrs.type === 'ctrTitle' ? 'title' : (attrs.type ?? 'body'), index: attrs.idx };
}

function indexPlaceholders(part: Part): Template {
  const template: Template = { part, shapesByIndex: new Map(), shapesByType: new Map() };
  for (const shape of findElements(part.root, 'sp')) {
    const { type, index } = getPlaceholder(shape) ?? {};
    if (type) template.shapesByType.getOrInsert(type, shape);
    if (index) template.shapesByIndex.set(index, shape);
  }
  return template;
}

/** Converts the shapes of `group` that have text. A nested group is one shape, since it has its own coordinates. */
function convertShapes(group: Node | undefined, slide: Slide): Shape[] {
  const { part, layout, master } = slide;
  return (group?.children ?? []).flatMap((node): Shape[] => {
    if (node.tag === 'AlternateContent') return convertShapes(selectAlternative(node), slide);
    const { type = '', index = '' } = getPlaceholder(node) ?? {};
    if (footerTypes.has(type) || isTrue(findChild(findProperties(node), 'cNvPr')?.attrs.hidden)) return [];
    const inheritedShapes = [
      layout?.shapesByIndex.get(index) ?? layout?.shapesByType.get(type),
      master?.shapesByType.get(type),
    ];
    const listStyles = inheritedShapes.map((shape) => findChild(shape, 'txBody', 'lstStyle'));
    if (type === 'body' || type === 'obj') listStyles.push(findChild(master?.part.root, 'txStyles', 'bodyStyle'));

    let blocks: Node[];
    if (node.tag === 'grpSp') blocks = getBlocksInOrder(convertShapes(node, slide));
    else if (node.tag === 'graphicFrame')
      blocks = findElements(node, 'tbl', 'chart', 'relIds').flatMap((graphic) =>
        graphic.tag === 'tbl' ? convertTable(graphic, part) : convertGraphic(graphic, part),
      );
    else blocks = convertTextBody(findChild(node, 'txBody'), part, listStyles);
    return blocks.some(hasContent)
      ? [{ ...getBox([node, ...inheritedShapes]), blocks, isTitle: type === 'title' }]
      : [];
  });
}

/** Returns the box of the first of `shapes` that has a position. */
function getBox(shapes: (Node | undefined)[]): Box {
  const transform = shapes
    .map((shape) => findChild(findChild(shape, 'spPr') ?? findChild(shape, 'grpSpPr') ?? shape, 'xfrm'))
    .find(Boolean);
  const { x, y } = findChild(transform, 'off')?.attrs ?? {};
  const { cx, cy } = findChild(transform, 'ext')?.attrs ?? {};
  const [x0, y0] = [Number(x) || 0, Number(y) || 0];
  return { x0, y0, x1: x0 + (Number(cx) || 0), y1: y0 + (Number(cy) || 0) };
}

function convertTable(table: Node, part: Part): Node {
  const rows = getChildren(table, 'tr').map((row) =>
    getChildren(row, 'tc')
      .filter(({ attrs }) => !isTrue(attrs.hMerge) && !isTrue(attrs.vMerge))
      .map((cell) =>
        buildElement('td', convertTextBody(findChild(cell, 'txBody'), part), {
          colspan: cell.attrs.gridSpan,
          rowspan: cell.attrs.rowSpan,
        }),
      ),
  );
  return buildTable(rows, isTrue(findChild(table, 'tblPr')?.attrs.firstRow));
}
