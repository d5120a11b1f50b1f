// The columns of the dashboard's rankings. A table shows those for which one of its rows has a value.
// `render` returns a cell's nodes, and `fields` maps the column's CSV headings to row keys where it exports several.
function createRankingColumns(labels) {
  function renderLabelBar(row) {
    if (!row.questions) return ["–"];
    const shares = Object.entries(labels).map(([label, name]) => [label, name, row[`n_${label}`] / row.questions]);
    const title = shares.map(([, name, share]) => `${name} ${format.percent(share)}`).join(", ");
    const parts = shares.filter(([, , share]) => share).map(([label, , share]) => createElement("i", { className: label, style: `flex:${share}` }));
    return [createElement("span", { className: "share" }, format.percent(shares[0][2])), createElement("span", { className: "mix", title, role: "img", ariaLabel: title }, ...parts)];
  }

  function createIntervalColumn(key, heading, formatValue) {
    const [lowKey, highKey] = [`${key}_low`, `${key}_high`];
    function render(row, visibleRows) {
      const value = createElement("b", {}, formatValue(row[key]));
      if ((row[lowKey] ?? null) === null) return [value];
      const axisMax = (visibleRows.axisMax ??= Math.max(...visibleRows.map((other) => Math.max(other[highKey], other.reference_rate ?? 0))));
      const toPercent = (fraction) => `${(100 * fraction) / axisMax}%`;
      const style = `--low:${toPercent(row[lowKey])};--mean:${toPercent(row[key])};--high:${toPercent(row[highKey])}`;
      const title = `95% interval ${formatValue(row[lowKey])} to ${formatValue(row[highKey])}`;
      const referenceTick = row.reference_rate && createElement("i", { style: `left:${toPercent(row.reference_rate)}` });
      return [value, createElement("span", { className: "range", style, title, role: "img", ariaLabel: title }, referenceTick)];
    }
    const fields = { [heading]: key, [`${heading}, 95% low`]: lowKey, [`${heading}, 95% high`]: highKey };
    return { key, heading, render, fields, className: "drawn", isEssential: true };
  }

  function renderChange(row) {
    if (row.change === null) return ["–"];
    const [tone, arrow] = row.change_low > 0 ? ["fully_evasive", "▲ "] : row.change_high < 0 ? ["direct", "▼ "] : [];
    return [createElement("span", { className: tone ? `tag ${tone}` : "muted" }, arrow, format.signed(row.change))];
  }

  const createNumberColumn = (key, heading, formatValue = format.integer) => ({ key, heading, render: (row) => [formatValue(row[key])], className: "number" });
  const name = { key: "name", ascending: true, isEssential: true };
  return {
    evasion: [
      { ...createNumberColumn("rank", "#"), fields: { Rank: "rank" }, title: "Rank", ascending: true, className: "rank muted", isEssential: true, derivedFrom: "evasion_shrunk" },
      { ...name, fields: { Name: "name", Company: "employer", Ticker: "ticker", Firm: "analyst_firm" } },
      { key: "time", heading: "Quarter", render: (row) => [row.when || "–"], fields: { Quarter: "when", Date: "date" }, className: "period" },
      createIntervalColumn("evasion", "Evasion", format.score),
      createNumberColumn("evasion_shrunk", "Shrunk", format.score),
      { key: "share_direct", heading: "Direct", render: renderLabelBar, className: "drawn" },
      createNumberColumn("calls", "Calls"),
      createNumberColumn("questions", "Questions"),
      { ...createNumberColumn("open_asks", "Open asks"), render: (row) => [row.asks ? format.fraction(row.open_asks, row.asks) : "–"], fields: { "Open asks": "open_asks", Asks: "asks" } },
      createNumberColumn("newTopicCount", "New topics"),
      createNumberColumn("non_answer_rate", "Non-answer probability", format.score),
      createNumberColumn("answer_words", "Words per answer"),
      { key: "change", heading: "Change", render: renderChange, fields: { Change: "change", "Change, 95% low": "change_low", "Change, 95% high": "change_high" }, className: "number" },
    ],
    asks: [
      { ...name, fields: { Name: "name", Ticker: "ticker" } },
      createNumberColumn("asks", "Asks"),
      createNumberColumn("open_asks", "Open asks"),
      createIntervalColumn("share_not_answered", "Not answered", format.percent),
      { ...createNumberColumn("reference_rate", "Reference calls", format.percent), isEssential: true },
    ],
  };
}
