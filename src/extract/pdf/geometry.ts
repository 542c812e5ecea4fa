import type { Box } from './model.ts';

export function computeBoundingBox(boxes: readonly Box[]): Box {
  const bounds = { x0: Infinity, y0: Infinity, x1: -Infinity, y1: -Infinity };
  for (let index = 0; index < boxes.length; index++) {
    const { x0, y0, x1, y1 } = boxes[index]!;
    if (x0 < bounds.x0) bounds.x0 = x0;
    if (y0 < bounds.y0) bounds.y0 = y0;
    if (x1 > bounds.x1) bounds.x1 = x1;
    if (y1 > bounds.y1) bounds.y1 = y1;
  }
  return bounds;
}

export const getWidth = (box: Box): number => box.x1 - box.x0;
export const getHeight = (box: Box): number => box.y1 - box.y0;
export const getCenterY = (box: Box): number => (box.y0 + box.y1) / 2;

export function containsCenter(outer: Box, inner: Box): boolean {
  const x = (inner.x0 + inner.x1) / 2;
  const y = getCenterY(inner);
  return x >= outer.x0 && x <= outer.x1 && y >= outer.y0 && y <= outer.y1;
}

export interface Size {
  width: number;
  height: number;
}

export function rotateSize({ width, height }: Size, rotation: number): Size {
  return rotation & 1 ? { width: height, height: width } : { width, height };
}

/** Returns `box` after its page is rotated clockwise by `rotation` quarter turns. */
export function rotateBox(box: Box, { width, height }: Size, rotation: number): Box {
  switch (rotation & 3) {
    case 1:
      return { x0: height - box.y1, y0: box.x0, x1: height - box.y0, y1: box.x1 };
    case 2:
      return { x0: width - box.x1, y0: height - box.y1, x1: width - box.x0, y1: height - box.y0 };
    case 3:
      return { x0: box.y0, y0: width - box.x1, x1: box.y1, y1: width - box.x0 };
    default:
      return box;
  }
}

/** Sums weights by key. */
export class FrequencyCounter<Key> extends Map<Key, number> {
  add(key: Key, weight = 1): void {
    this.set(key, (this.get(key) ?? 0) + weight);
  }

  getMostFrequent(): Key | undefined {
    let bestKey: Key | undefined;
    let maxWeight = 0;
    for (const [key, weight] of this) {
      if (weight > maxWeight) {
        bestKey = key;
        maxWeight = weight;
      }
    }
    return bestKey;
  }
}

export function computeFraction<Item>(items: readonly Item[], predicate: (item: Item) => unknown): number {
  let count = 0;
  for (const item of items) if (predicate(item)) count++;
  return items.length && count / items.length;
}

/** Splits `items` into groups, before each item for which `startsNewGroup` returns true. */
export function splitBefore<Item>(
  items: readonly Item[],
  startsNewGroup: (item: Item, group: Item[]) => boolean,
): Item[][] {
  const groups: Item[][] = [];
  let group: Item[] | undefined;
  for (let index = 0; index < items.length; index++) {
    const item = items[index]!;
    if (group && !startsNewGroup(item, group)) {
      group.push(item);
    } else {
      group = [item];
      groups.push(group);
    }
  }
  return groups;
}
