import { format, isDateFormat } from 'numfmt';

/** The number of days from the 1900 date system's epoch to that of the 1904 system. */
const epoch1904OffsetDays = 1462;

/** The formats that have an id but no definition in a workbook. A date that depends on the locale is ISO 8601. */
export const builtInFormats: Record<string, string> = {
  1: '0',
  2: '0.00',
  3: '#,##0',
  4: '#,##0.00',
  5: '$#,##0;($#,##0)',
  6: '$#,##0;($#,##0)',
  7: '$#,##0.00;($#,##0.00)',
  8: '$#,##0.00;($#,##0.00)',
  9: '0%',
  10: '0.00%',
  11: '0.00E+00',
  12: '# ?/?',
  13: '# ??/??',
  15: 'd-mmm-yy',
  16: 'd-mmm',
  17: 'mmm-yy',
  18: 'h:mm AM/PM',
  19: 'h:mm:ss AM/PM',
  20: 'h:mm',
  21: 'h:mm:ss',
  22: 'yyyy-mm-dd h:mm',
  32: 'h:mm',
  33: 'h:mm:ss',
  37: '#,##0;(#,##0)',
  38: '#,##0;(#,##0)',
  39: '#,##0.00;(#,##0.00)',
  40: '#,##0.00;(#,##0.00)',
  41: '#,##0;(#,##0);-',
  42: '$#,##0;($#,##0);$-',
  43: '#,##0.00;(#,##0.00);-',
  44: '$#,##0.00;($#,##0.00);$-',
  45: 'mm:ss',
  46: '[h]:mm:ss',
  47: 'mm:ss.0',
  48: '##0.0E+0',
  ...Object.fromEntries(
    [14, 27, 28, 29, 30, 31, 34, 35, 36, 50, 51, 52, 53, 54, 55, 56, 57, 58].map((id) => [id, 'yyyy-mm-dd']),
  ),
};

/**
 * Formats `value` with a spreadsheet format code. The General format, and an invalid code, keep all 15 significant
 * digits: a spreadsheet shortens them only to fit the column.
 */
export function formatNumber(value: number, formatCode = 'General', uses1904Dates = false): string {
  try {
    if (!/^(?:general|@|)$/i.test(formatCode)) {
      const isCalendarDate = uses1904Dates && isDateFormat(formatCode) && !/\[[hms]+\]/i.test(formatCode);
      return format(formatCode, isCalendarDate ? value + epoch1904OffsetDays : value).trim();
    }
  } catch {
    // `formatCode` is invalid.
  }
  return String(Number(value.toPrecision(15)));
}
