import assert from 'node:assert/strict';
import { test } from 'node:test';
import { buildRelationships, convertToMarkdown, createArchive, extractFile, readFixture } from './office-fixture.ts';

const buildRun = (text, properties = '') => `<w:r><w:rPr>${properties}</w:rPr><w:t>${text}</w:t></w:r>`;
const buildParagraph = (content, properties = '') =>
  `<w:p><w:pPr>${properties}</w:pPr>${content.startsWith('<') ? content : buildRun(content)}</w:p>`;
const buildFieldCharacter = (type, data = '') => `<w:r><w:fldChar w:fldCharType="${type}">${data}</w:fldChar></w:r>`;
const buildItem = (text, level, properties = '') =>
  buildParagraph(text, `<w:numPr><w:ilvl w:val="${level}"/><w:numId w:val="1"/></w:numPr>${properties}`);
const buildNumbering = (...levels) => ({
  'word/numbering.xml': `<w:numbering><w:abstractNum w:abstractNumId="0">${levels
    .map(
      ([format, text], level) =>
        `<w:lvl w:ilvl="${level}"><w:numFmt w:val="${format}"/><w:lvlText w:val="${text}"/></w:lvl>`,
    )
    .join('')}</w:abstractNum><w:num w:numId="1"><w:abstractNumId w:val="0"/></w:num></w:numbering>`,
});
const buildStyles = (styles) => ({ 'word/styles.xml': `<w:styles>${styles}</w:styles>` });
const buildRow = (texts, properties = '') =>
  `<w:tr><w:trPr>${properties}</w:trPr>${texts.map((text) => `<w:tc>${buildParagraph(text)}</w:tc>`).join('')}</w:tr>`;
const buildMathRun = (text) => `<m:r><m:t>${text}</m:t></m:r>`;
const buildPoints = (...values) =>
  values.map((value, index) => `<c:pt idx="${index}"><c:v>${value}</c:v></c:pt>`).join('');
const buildRelatedPart = (type, path, content) => ({
  'word/_rels/document.xml.rels': buildRelationships({ related: [type, path] }),
  [`word/${path}`]: content,
});
const createDocx = (body, entries) =>
  createArchive({
    '_rels/.rels': buildRelationships({ main: ['officeDocument', 'word/document.xml'] }),
    'word/document.xml': `<w:document><w:body>${body}</w:body></w:document>`,
    ...entries,
  });
const textBox = `<w:txbxContent>${buildParagraph('Mind the wheel.')}</w:txbxContent>`;
const chunkReference = '<w:altChunk r:id="related"/>';

for (const [name, body, expected, entries] of [
  [
    'check box bullets are kept, and a paragraph with a blank bullet continues its item',
    buildItem('Grind', 0) + buildItem('Sift', 1),
    '- ☒ Grind\n\n  Sift',
    buildNumbering(['bullet', '☒'], ['bullet', ' ']),
  ],
  [
    'the built-in list styles nest and continue items',
    [
      ['Grain', 'a'],
      ['Rye', 'b'],
      ['All dry.', 'c'],
    ]
      .map(([text, id]) => buildParagraph(text, `<w:pStyle w:val="${id}"/>`))
      .join(''),
    '- Grain\n  - Rye\n\n  All dry.',
    {
      ...buildNumbering(['bullet', '•']),
      ...buildStyles(
        Object.entries({ a: 'List Bullet', b: 'List Bullet 2', c: 'List Continue' })
          .map(
            ([id, name]) =>
              `<w:style w:styleId="${id}"><w:name w:val="${name}"/><w:pPr><w:numPr><w:numId w:val="${id === 'c' ? 0 : 1}"/></w:numPr></w:pPr></w:style>`,
          )
          .join(''),
      ),
    },
  ],
  [
    'a chart is a table of its values, and its stored workbook is not taken for corruption',
    buildParagraph('<w:r><w:drawing><c:chart r:id="related"/></w:drawing></w:r>'),
    'Yield\n\n|  | Share |\n| --- | --- |\n| Rye | 25% |\n| Oats | 75% |',
    {
      ...buildRelatedPart(
        'chart',
        'chart1.xml',
        `<c:chartSpace><c:chart><c:title><a:p><a:t>Yield</a:t></a:p></c:title><c:ser><c:tx>${buildPoints('Share')}</c:tx><c:cat>${buildPoints('Rye', 'Oats')}</c:cat><c:val><c:formatCode>0%</c:formatCode>${buildPoints(0.25, 0.75)}</c:val></c:ser></c:chart></c:chartSpace>`,
      ),
      'word/embeddings/data.xlsx': readFixture('ledger.xlsx'),
    },
  ],
  [
    'an equation is TeX',
    buildParagraph(
      `<m:oMathPara><m:oMath><m:nary><m:naryPr><m:chr m:val="∑"/></m:naryPr><m:sub>${buildMathRun('i')}</m:sub><m:sup/><m:e><m:rad><m:deg/><m:e><m:d><m:e><m:sSup><m:e>${buildMathRun('x')}</m:e><m:sup>${buildMathRun('2')}</m:sup></m:sSup>${buildMathRun('+5%')}</m:e></m:d></m:e></m:rad></m:e></m:nary></m:oMath></m:oMathPara>`,
    ),
    '$$\\sum_{i} \\sqrt{\\left(x^{2}+5\\%\\right)}$$',
  ],
  [
    'a simple field is its value',
    buildParagraph(`${buildRun('Figure ')}<w:fldSimple w:instr="SEQ Figure">${buildRun('8')}</w:fldSimple>`),
    'Figure 8',
  ],
  [
    'a link field ends at a deleted field end',
    buildParagraph(
      `${buildFieldCharacter('begin')}<w:r><w:instrText>HYPERLINK "https://mill.example/"</w:instrText></w:r>${buildFieldCharacter('separate')}${buildRun('Rye')}<w:del>${buildRun(' or spelt')}${buildFieldCharacter('end')}</w:del><w:ins>${buildRun(' and oats')}</w:ins>`,
    ),
    '[Rye](https://mill.example/) and oats',
  ],
  [
    'content control, form field and symbol check boxes show their state',
    buildParagraph(
      `<w:sdt><w:sdtPr><w14:checkbox><w14:checked w14:val="1"/></w14:checkbox></w:sdtPr></w:sdt>${buildRun(' Rye ')}${buildFieldCharacter('begin', '<w:ffData><w:checkBox><w:default w:val="1"/><w:checked w:val="0"/></w:checkBox></w:ffData>')}${buildFieldCharacter('end')}${buildRun(' Oats ')}<w:r><w:sym w:font="Wingdings" w:char="F0FC"/></w:r>`,
    ),
    '☒ Rye ☐ Oats ✓',
  ],
  [
    'hidden text is omitted, also by style',
    buildParagraph(
      buildRun('Rye') +
        buildRun('a', '<w:vanish/>') +
        buildRun('b', '<w:rStyle w:val="Draft"/>') +
        buildRun('!', '<w:rStyle w:val="Draft"/><w:vanish w:val="0"/>'),
    ),
    'Rye!',
    buildStyles('<w:style w:styleId="Draft"><w:rPr><w:vanish/></w:rPr></w:style>'),
  ],
  [
    'ruby is its base text',
    buildParagraph(
      `<w:r><w:ruby><w:rt>${buildRun('すいしゃ')}</w:rt><w:rubyBase>${buildRun('水車')}</w:rubyBase></w:ruby></w:r>`,
    ),
    '水車',
  ],
  [
    'a text box with a fallback is read once',
    buildParagraph(
      `<w:r><mc:AlternateContent><mc:Choice><w:drawing>${textBox}</w:drawing></mc:Choice><mc:Fallback><w:pict>${textBox}</w:pict></mc:Fallback></mc:AlternateContent></w:r>`,
    ),
    'Mind the wheel.',
  ],
  [
    'a row that starts late keeps its columns, and a deleted row is omitted',
    `<w:tbl>${buildRow(['Grain', 'Sacks', 'Farm'])}${buildRow(['a', 'b', 'c'], '<w:del/>')}${buildRow(['9', 'Alder'], '<w:gridBefore w:val="1"/>')}</w:tbl>`,
    '| Grain | Sacks | Farm |\n| --- | --- | --- |\n|  | 9 | Alder |',
  ],
  [
    'a table style that formats the first row marks the header',
    `<w:tbl><w:tblPr><w:tblStyle w:val="Light"/><w:tblLook w:val="04A0"/></w:tblPr>${buildRow(['Grain', 'Farm'])}${buildRow(['Rye', 'Alder'])}</w:tbl>`,
    '| Grain | Farm |\n| --- | --- |\n| Rye | Alder |',
    buildStyles('<w:style w:styleId="Light"><w:tblStylePr w:type="firstRow"/></w:style>'),
  ],
  [
    'a table of labels and values has no header',
    `<w:tbl><w:tblPr><w:tblLook w:firstRow="1"/></w:tblPr>${buildRow(['Name', 'Ada'])}${buildRow(['Farm', 'Alder'])}</w:tbl>`,
    '|  |  |\n| --- | --- |\n| Name | Ada |\n| Farm | Alder |',
  ],
  [
    'a heading comes from an outline level or an inherited style',
    buildParagraph('Rye', '<w:pStyle w:val="Clause"/>') +
      buildParagraph('Oats', '<w:outlineLvl w:val="2"/>') +
      buildParagraph('Spelt', '<w:pStyle w:val="Clause"/><w:outlineLvl w:val="9"/>'),
    '## Rye\n\n### Oats\n\nSpelt',
    buildStyles(
      '<w:style w:styleId="Clause"><w:basedOn w:val="H"/></w:style><w:style w:styleId="H"><w:name w:val="heading 2"/><w:basedOn w:val="Clause"/></w:style>',
    ),
  ],
  [
    'a deleted clause is not counted, and a sublevel restarts',
    buildItem('Rent', 0) +
      buildItem('Flour', 1) +
      buildItem(`<w:del>${buildRun('Tithe')}</w:del>`, 0, '<w:rPr><w:del/></w:rPr>') +
      buildItem('Repairs', 0) +
      buildItem('Wheel', 1),
    '- Part A Rent\n  - A.i Flour\n- Part B Repairs\n  - B.i Wheel',
    buildNumbering(['upperLetter', 'Part %1'], ['lowerRoman', '%1.%2']),
  ],
  [
    'a list that starts at level 2 is not nested',
    buildItem('Rye', 1) + buildItem('Oats', 0),
    '- Rye\n- Oats',
    buildNumbering(['bullet', '•'], ['bullet', '•']),
  ],
  [
    'monospace paragraphs are one code block, with blank lines',
    ['if wet:', '', '  dry()'].map((line) => buildParagraph(buildRun(line, '<w:rFonts w:ascii="Consolas"/>'))).join(''),
    '```\nif wet:\n\n  dry()\n```',
  ],
  [
    'a document whose body font is monospace is not code',
    buildParagraph('Rye'),
    'Rye',
    buildStyles(
      '<w:style w:type="paragraph" w:default="1" w:styleId="Normal"><w:rPr><w:rFonts w:ascii="Courier New"/></w:rPr></w:style>',
    ),
  ],
  [
    'an imported HTML file',
    chunkReference,
    '## Rye',
    buildRelatedPart('aFChunk', 'a.html', '<title>a</title><h2>Rye</h2><script>b</script>'),
  ],
  ['an imported text file', chunkReference, 'Rye  \nOats', buildRelatedPart('aFChunk', 'a.txt', 'Rye\nOats')],
  [
    'an imported Word file',
    chunkReference,
    'Rye',
    buildRelatedPart('aFChunk', 'a.docx', createDocx(buildParagraph('Rye'))),
  ],
  [
    'an imported MHTML file',
    chunkReference,
    'Mühle',
    buildRelatedPart(
      'aFChunk',
      'a.mht',
      'MIME-Version: 1.0\nContent-Type: multipart/related; boundary="b"\n\n--b\nContent-Type: text/html; charset="utf-8"\nContent-Transfer-Encoding: quoted-printable\n\n<p>M=C3=BC=\nhle</p>\n--b--',
    ),
  ],
  [
    'a footnote that refers to itself',
    buildParagraph(`${buildRun('Rye')}<w:r><w:footnoteReference w:id="2"/></w:r>`),
    'Rye[^1]\n\n[^1]: Oats',
    buildRelatedPart(
      'footnotes',
      'footnotes.xml',
      `<w:footnotes><w:footnote w:id="2">${buildParagraph(`${buildRun('Oats')}<w:r><w:footnoteReference w:id="2"/></w:r>`)}</w:footnote></w:footnotes>`,
    ),
  ],
]) {
  test(name, async () => assert.equal(await convertToMarkdown(createDocx(body, entries)), expected));
}

test('an imported RTF file is a warning', async () => {
  const { content } = await extractFile(
    createDocx(buildParagraph('Rye') + chunkReference, buildRelatedPart('aFChunk', 'a.rtf', '{\\rtf1 Oats}')),
  );
  assert.deepEqual([content.markdown, content.warnings[0].code], ['Rye', 'text_not_read']);
});
