import { describe } from 'node:test';
import { defineConversionTests } from './fixture.ts';

describe('prices', () =>
  defineConversionTests([
    ['cents in a superscript', '<b>$1,299</b><sup>95</sup> each', '**$1,299.95** each'],
    [
      'cents raised by a stylesheet',
      '<style>.c{vertical-align:super}</style><p class="price">1.299 <i class="c">95</i> €',
      '1.299,95 €',
    ],
    ['cents after a separator', '£4.<sup>50</sup>', '£4.50'],
    ['an exponent is not cents', '10<sup>12</sup>, $4.50<sup>12</sup>', '10<sup>12</sup>, $4.50<sup>12</sup>'],
    ['struck out by an inline style', '<span style="text-decoration:line-through">£9</span> £7', '~~£9~~ £7'],
    [
      'struck out by a stylesheet',
      '<style>.sale > b.was{text-decoration:line-through}</style><p class="sale"><b class="was">£9</b><p><b class="was">£7</b>',
      '**~~£9~~**\n\n**£7**',
    ],
    ['a class that names a former price', '<span class="old-price">£9</span> £7', '~~£9~~ £7'],
    [
      'a product’s options',
      '<label>Size</label><select name="size"><option value="">Choose<option>1 kg<option disabled>5 kg</select>',
      'Size 1 kg, ~~5 kg~~',
    ],
    ['a sort control', 'Flour<select name="sort"><option>Price<option>Name</select>', 'Flour'],
  ]));

describe('hidden text', () =>
  defineConversionTests([
    [
      'text that a script file fades in',
      '<style>.fade{visibility:hidden}</style><p>Rye<p class="fade">Oats<script src="a.js"></script>',
      'Rye\n\nOats',
    ],
    [
      'a rule applies in a page with a script file',
      '<style>p.closed,.a .b{display:none}</style><p class="closed">x<p class="a">Open<i class="b">y</i><script src="a.js"></script>',
      'Open',
    ],
    [
      'another class displays the element',
      '<style>.step{display:none}.step.active{display:block}</style><p class="step">x<p class="step active">Open',
      'Open',
    ],
    [
      'an answer that a script file may display',
      '<style>.off{display:none}</style><div><h3>Why?</h3><p class="off">Frost.</div><script src="a.js"></script>',
      '### Why?\n\nFrost.',
    ],
    [
      'a print rule does not apply',
      '<style>@media print{.a{display:none}}.b{display:none}</style><p class="a">Open<p class="b">x',
      'Open',
    ],
    [
      'a utility class of a linked stylesheet',
      '<link rel="stylesheet" href="a.css"><p class="d-none">x<p class="hidden md:block">Open',
      'Open',
    ],
    [
      'a tooltip is parenthesized',
      '<style>.t{visibility:hidden}b:hover .t{visibility:visible}</style>The quern<span class="t">A hand mill</span> turns',
      'The quern (A hand mill) turns',
    ],
    [
      'visible words with aria-hidden',
      '<p>Fresh <span aria-hidden="true">rye</span><span aria-hidden="true">→</span>',
      'Fresh rye',
    ],
    [
      'words with aria-hidden that have a copy',
      '<p><span class="sr-only">Rye</span><span aria-hidden="true">R</span><span aria-hidden="true">ye</span>',
      'Rye',
    ],
  ]));

describe('line breaks', () =>
  defineConversionTests([
    [
      'white-space is inherited from a stylesheet rule',
      '<style>#poem{white-space:pre-line}</style><div id="poem"><p>a\nb</p><p style="white-space:normal">c\nd</p></div>e\nf',
      'a  \nb\n\nc d\n\ne f',
    ],
  ]));
