#!/bin/sh
# Saves the binary fixtures from their sources with LibreOffice. The tests use the committed results.
# chi_sim.txt needs a Chinese font, such as fonts-wqy-microhei.
set -e
cd "$(dirname "$0")"
for format in docx odt epub; do soffice --headless --convert-to $format lease.fodt; done
for format in xlsx ods; do soffice --headless --convert-to $format ledger.fods; done
soffice --headless --convert-to pptx harvest.fodp
soffice --headless --infilter='Text (encoded):UTF8' \
  --convert-to 'png:writer_png_Export:{"PixelWidth":{"type":"long","value":"1700"},"PixelHeight":{"type":"long","value":"2200"}}' ./*.txt
