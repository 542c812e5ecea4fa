import type { Metadata } from '../../core/content.ts';
import type { JsonLdNode } from '../html/metadata.ts';
import { type BlockPositions, findRepeatedContainers } from './block-positions.ts';
import type { BlockLayout } from './blocks.ts';
import { BlockMeasures } from './measures.ts';

/** The page's URL and the metadata from outside its body. */
export interface PageContext {
  url: string | undefined;
  title: string;
  metadata: Metadata;
  jsonLdNodes: JsonLdNode[];
}

/** The input that all feature modules share. */
export interface PageAnalysis extends BlockLayout, BlockPositions {
  pageContext: PageContext;
  /** Indexed by block. */
  measures: BlockMeasures[];
  getRepeatedItem: ReturnType<typeof findRepeatedContainers>;
}

export function analyzePage(layout: BlockLayout, positions: BlockPositions, pageContext: PageContext): PageAnalysis {
  const host = URL.parse(pageContext.url ?? '')?.hostname.replace(/^www\./, '') ?? '';
  return {
    ...layout,
    ...positions,
    pageContext,
    measures: layout.blocks.map((block) => new BlockMeasures(block, host)),
    getRepeatedItem: findRepeatedContainers(layout.containers, positions),
  };
}
