// Number formatting, and element creation from text nodes, never from markup.
const INTEGER_FORMAT = new Intl.NumberFormat("en", { maximumFractionDigits: 0, roundingMode: "halfEven" }); // Matches Python.
const format = {
  score: (value) => (value === null ? "–" : value.toFixed(2)),
  percent: (fraction) => (Number.isFinite(fraction) ? `${format.integer(fraction * 100)}%` : "–"),
  integer: (value) => (value === null ? "–" : INTEGER_FORMAT.format(value)),
  fraction: (count, total) => `${format.integer(count)} of ${format.integer(total)}`,
  signed: (value) => (Math.abs(value) < 0.005 ? "0.00" : `${value > 0 ? "+" : "−"}${Math.abs(value).toFixed(2)}`),
  count: (count, noun, plural = `${noun}s`) => `${format.integer(count)} ${count === 1 ? noun : plural}`,
  interval: (row) => (row.evasion === null ? "" : `${format.score(row.evasion_low)} to ${format.score(row.evasion_high)}`),
  period: (row) => (row.year && row.quarter ? `Q${row.quarter} ${row.year}` : (row.date ?? "")),
  company: (row) => row.company ?? row.ticker ?? row.company_key ?? row.source ?? "",
};

function createElement(tag, properties, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children.filter(Boolean));
  return element;
}
