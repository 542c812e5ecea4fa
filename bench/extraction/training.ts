import { indexDocument } from '../../src/extract/html/document-index.ts';
import { inlineTemplates } from '../../src/extract/html/inline-templates.ts';
import { extractMetadata, parseJsonLd } from '../../src/extract/html/metadata.ts';
import { parseHtml } from '../../src/extract/html/parse.ts';
import { createUrlResolver } from '../../src/extract/html/urls.ts';
import { removeInvisibleNodes } from '../../src/extract/html/visible.ts';
import { computeBlockPositions, findTitleIndex } from '../../src/extract/main-content/block-positions.ts';
import { segmentBlocks } from '../../src/extract/main-content/blocks.ts';
import { findDocumentBody } from '../../src/extract/main-content/document-body.ts';
import { createBoilerplatePredicate } from '../../src/extract/main-content/landmarks.ts';
import { rowCapacity } from '../../src/extract/main-content/feature-matrix.ts';
import { analyzePage } from '../../src/extract/main-content/page-analysis.ts';
import { markPagers } from '../../src/extract/main-content/pagers.ts';
import { blendPasses, computeFeatures, type Model, prepareSecondPass } from '../../src/extract/main-content/score.ts';
import { computeSigmoid, createPredictor, type TreeEnsemble } from '../../src/extract/main-content/tree-ensemble.ts';
import { trainEnsemble } from './boost.ts';
import type { Sample } from './corpus.ts';
import { getBlockText, labelByReference, labelBySnippets } from './labels.ts';
import { collectWordWeights, trainLexicon } from './lexicon.ts';

const folds = [0, 1, 2, 3];
const firstPassOptions = { treeCount: 100, depth: 6, learningRate: 0.12 };
const secondPassOptions = { treeCount: 150, depth: 5, learningRate: 0.06 };

/** Runs the steps of `extractHtml` that precede content selection. */
export function parseSample(sample: Sample) {
  const root = parseHtml(sample.readHtml())!;
  const documentIndex = indexDocument(root);
  const jsonLdNodes = parseJsonLd(documentIndex);
  const { title, metadata } = extractMetadata(documentIndex, jsonLdNodes, createUrlResolver(sample.url));
  inlineTemplates(root, documentIndex);
  removeInvisibleNodes(root, documentIndex, { rendered: false, preservedNodes: [] });
  return { sample, root, pageContext: { url: sample.url, title: title ?? '', metadata, jsonLdNodes } };
}

/** Segments a page into blocks, and labels them. */
export function labelPage({ sample, root, pageContext }: ReturnType<typeof parseSample>) {
  markPagers(root);
  const layout = segmentBlocks(root);
  if (layout.blocks.length === 0) return [];
  const body = findDocumentBody(layout, createBoilerplatePredicate(layout));
  const positions = computeBlockPositions(layout, findTitleIndex(layout, pageContext.title), body);
  const analysis = analyzePage(layout, positions, pageContext);
  const texts = layout.blocks.map(getBlockText);
  const blockLabels = sample.snippets
    ? labelBySnippets(analysis, texts, sample.snippets)
    : labelByReference(analysis, texts, sample.reference);
  const wordWeights = collectWordWeights(analysis, blockLabels);
  return [{ ...sample, ...blockLabels, analysis, texts, wordWeights, fold: sample.bucket % folds.length }];
}

type LabeledPage = ReturnType<typeof labelPage>[number];
type TrainingPage = ReturnType<typeof computeOutOfFoldFeatures>[number];

/**
 * Computes each page's features with a lexicon, and its first pass with an ensemble, that were trained on the other
 * folds. The next stage then learns from inputs that are as reliable as those of an unknown site.
 */
export function computeOutOfFoldFeatures(labeledPages: LabeledPage[]) {
  const lexicons = folds.map((fold) => trainLexicon(labeledPages.filter((page) => page.fold !== fold)));
  const pages = labeledPages.map((page) => {
    const features = computeFeatures(page.analysis, lexicons[page.fold]!);
    const firstPassRows = page.labels.map((_, index) => features.matrix.getRow(index));
    return { ...page, features, firstPassRows };
  });
  const predictors = folds.map((fold) => createPredictor(trainFirstPass(pages.filter((page) => page.fold !== fold))));
  return pages.map((page) => {
    const probabilities = page.firstPassRows.map((row) => computeSigmoid(predictors[page.fold]!(row, 0)));
    return { ...page, probabilities, candidates: prepareSecondPass(page.analysis, page.features, probabilities) };
  });
}

function trainFirstPass(pages: (LabeledPage & { firstPassRows: Float32Array[] })[]): TreeEnsemble {
  const examples = pages.flatMap(({ firstPassRows, labels, weights }) =>
    firstPassRows.map((row, index) => ({ row, label: labels[index]!, weight: weights[index]! })),
  );
  return trainEnsemble(examples, firstPassOptions);
}

function trainSecondPass(pages: TrainingPage[]): TreeEnsemble {
  const examples = pages.flatMap(({ features, candidates, labels, weights, probabilities, snippets }) => {
    // Give each page about the same weight in the blocks that are, or resemble, content.
    const relevantWeight = weights.reduce(
      (sum, weight, index) => sum + weight * Math.max(labels[index]!, probabilities[index]!),
      0,
    );
    const scale = snippets ? 1 : 0.7 / (relevantWeight + 0.03);
    return candidates.map((index) => ({
      row: features.matrix.getRow(index),
      label: labels[index]!,
      weight: weights[index]! * scale,
    }));
  });
  const featureCount = examples[0]!.row.length;
  if (featureCount > rowCapacity) throw new Error(`${featureCount} features exceed rowCapacity=${rowCapacity}.`);
  return trainEnsemble(examples, secondPassOptions);
}

export function trainModel(pages: TrainingPage[]): Model {
  const { nameScores, wordScores } = trainLexicon(pages);
  const serializeScores = (scores: Map<number, number>) => ({
    hashes: [...scores.keys()],
    scores: [...scores.values()],
  });
  return {
    lexicon: { nameScores: serializeScores(nameScores), wordScores: serializeScores(wordScores) },
    firstPass: trainFirstPass(pages),
    secondPass: trainSecondPass(pages),
  };
}

/** Returns the block probabilities of each page, from a second pass that was trained on the other folds. */
export function crossValidate(pages: TrainingPage[]): number[][] {
  const predictors = folds.map((fold) => createPredictor(trainSecondPass(pages.filter((page) => page.fold !== fold))));
  return pages.map(({ probabilities, candidates, features, fold }) => {
    const result = [...probabilities];
    for (const index of candidates)
      result[index] = blendPasses(result[index]!, predictors[fold]!(features.matrix.values, index * rowCapacity));
    return result;
  });
}
