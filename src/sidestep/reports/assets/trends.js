// The dashboard's two charts.
function drawTrend(card, { points, peers, typical, note }) {
  card.hidden = new Set(points.map((point) => point.time)).size < 2;
  if (card.hidden) return;
  const [first, last] = [points[0], points.at(-1)];
  const others = peers.filter((peer) => peer.time >= first.time && peer.time <= last.time);
  const names = new Map(points.map((point) => [point.time, point.when]));
  const chart = card.querySelector(".chart");
  const ticks = [];
  const minTickSpacing = (last.time - first.time) / (innerWidth < 500 ? 2.5 : 5);
  for (const { time } of points) if (!ticks.length || time - ticks.at(-1) >= minTickSpacing) ticks.push(time);

  const keys = [note, others.length > 1 && "The grey line is all companies here.", typical && "The dashed line is a typical call."];
  card.querySelector(".note").textContent = keys.filter(Boolean).join(" ");
  chart.ariaLabel = `Evasion went from ${format.score(first.evasion)} in ${first.when} to ${format.score(last.evasion)} in ${last.when}. The table below has every figure.`;
  const line = { x: "time", y: "evasion" };
  const formatTitle = (point) => `${point.when}: ${format.score(point.evasion)} (${format.interval(point)})\n${format.count(point.questions, "question")}`;
  charts.drawChart(chart, {
    height: 236,
    marginTop: 12,
    marginLeft: 34,
    marginRight: 16,
    x: { ticks, tickFormat: (time) => names.get(time), tickSize: 0, tickPadding: 10, label: null, inset: 14 },
    y: { zero: true, nice: true, ticks: 4, tickSize: 0, tickFormat: ".2f", label: null },
    marks: [
      { mark: "gridY", ticks: 4, stroke: "var(--line)", strokeOpacity: 1 },
      { mark: "areaY", data: points, x: "time", y1: "evasion_low", y2: "evasion_high", fill: "var(--accent)", fillOpacity: 0.13 },
      { mark: "ruleY", data: typical ? [typical] : [], stroke: "var(--muted)", strokeDasharray: "3 4" },
      { mark: "line", data: others, ...line, stroke: "var(--faint)", strokeWidth: 1.5 },
      { mark: "line", data: points, ...line, stroke: "var(--accent)", strokeWidth: 1.8 },
      { mark: "dot", data: points, ...line, r: points.length > 45 ? 1.8 : 3, fill: "var(--accent)", title: formatTitle, tip: "x" },
    ],
  });
}

function drawTactics(card, names, row, overall) {
  const countTactics = (counts) => Object.keys(names).reduce((sum, tactic) => sum + counts[`n_${tactic}`], 0);
  card.hidden = !countTactics(row);
  if (card.hidden) return;
  const getFraction = (counts, tactic) => counts[`n_${tactic}`] / countTactics(counts);
  const bars = Object.entries(names)
    .map(([tactic, name]) => ({ name, fraction: getFraction(row, tactic), overallFraction: overall && getFraction(overall, tactic) }))
    .sort((a, b) => b.fraction - a.fraction);

  const chart = card.querySelector(".chart");
  const note = `Tactics of the ${format.count(countTactics(row), "answer")} not judged direct.`;
  card.querySelector(".note").textContent = overall ? `${note} Ticks are all companies here.` : note;
  chart.ariaLabel = bars.map((bar) => `${bar.name} ${format.percent(bar.fraction)}`).join(", ");
  charts.drawChart(chart, {
    height: 236,
    marginTop: 6,
    marginBottom: 6,
    marginLeft: 126,
    marginRight: 38,
    x: { axis: null },
    y: { domain: bars.map((bar) => bar.name), label: null, tickSize: 0, padding: 0.45 },
    marks: [
      { mark: "barX", data: bars, x: "fraction", y: "name", fill: "var(--accent)", fillOpacity: 0.75, rx: 2 },
      { mark: "tickX", data: overall ? bars : [], x: "overallFraction", y: "name", stroke: "var(--ink)", strokeWidth: 1.5, inset: -3 },
      { mark: "text", data: bars, x: (bar) => Math.max(bar.fraction, bar.overallFraction ?? 0), y: "name", text: (bar) => format.percent(bar.fraction), textAnchor: "start", dx: 7, fill: "var(--ink)" },
    ],
  });
}
