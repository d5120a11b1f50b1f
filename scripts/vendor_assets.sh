#!/usr/bin/env bash
# Rebuild src/sidestep/reports/assets/vendor: the parts of Observable Plot that pages use, two fonts, and their licences.
set -euo pipefail
vendor="$(cd "$(dirname "$0")/.." && pwd)/src/sidestep/reports/assets/vendor"
work="$(mktemp -d)"
trap 'rm -rf "$work"' EXIT
cd "$work"

npm install --silent --prefix . esbuild@0.28.2 @observablehq/plot@0.6.19 \
  @fontsource-variable/inter@6.0.1 @fontsource-variable/source-serif-4@5.3.2

echo 'export { plot, areaY, axisX, axisY, barX, barY, cell, dot, frame, gridX, gridY, line, lineY, rect, rectY,
  ruleX, ruleY, text, tickX } from "@observablehq/plot";' > entry.js
npx esbuild entry.js --bundle --minify --format=iife --global-name=Plot --metafile=meta.json \
  --banner:js='/* Observable Plot and D3: ISC licence, copyright Observable, Inc. and Mike Bostock. */' \
  --outfile="$vendor/plot.min.js"
cp node_modules/@fontsource-variable/inter/files/inter-latin-wght-normal.woff2 "$vendor/inter.woff2"
cp node_modules/@fontsource-variable/source-serif-4/files/source-serif-4-latin-wght-normal.woff2 "$vendor/source-serif.woff2"

bundled=$(node -p '
  const { inputs } = Object.values(require("./meta.json").outputs)[0];
  const paths = Object.keys(inputs).filter((path) => inputs[path].bytesInOutput);
  [...new Set(paths.flatMap((path) => path.match(/^node_modules\/(@[^/]+\/)?[^/]+/)?.[0] ?? []))].sort().join(" ")')
for package in $bundled node_modules/@fontsource-variable/*; do
  printf '===== %s %s =====\n\n' "${package#node_modules/}" "$(node -p "require('./$package/package.json').version")"
  cat "$package"/LICENSE*
  echo
done > "$vendor/LICENSES.txt"
