// Charts, drawn by Observable Plot from JSON. Colours are CSS variables, so they follow the colour scheme and print styles.
const charts = (() => {
  const specs = new WeakMap();
  const widths = new WeakMap();

  function renderChart(element) {
    const width = element.clientWidth;
    widths.set(element, width);
    if (!width) return;
    const { marks, ...options } = specs.get(element);
    element.replaceChildren(
      Plot.plot({
        width,
        style: { font: "12px var(--sans)", color: "var(--muted)", overflow: "visible", "--plot-background": "var(--card)" },
        ...options,
        marks: marks.map(({ mark, data, ...rest }) => (data ? Plot[mark](data, rest) : Plot[mark](rest))),
      }),
    );
  }

  const resizeObserver = new ResizeObserver((entries) => {
    for (const { target } of entries) {
      if (!target.isConnected) resizeObserver.unobserve(target);
      else if (target.clientWidth !== widths.get(target)) requestAnimationFrame(() => renderChart(target));
    }
  });

  function drawChart(element, spec) {
    specs.set(element, spec);
    renderChart(element);
    resizeObserver.observe(element);
  }

  function drawCharts(root) {
    for (const element of root.querySelectorAll("[data-chart]")) drawChart(element, JSON.parse(element.dataset.chart));
  }

  drawCharts(document);
  return { drawChart, drawCharts };
})();
