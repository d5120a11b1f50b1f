// Renders the dashboard page that the URL fragment names.
(() => {
  const findElement = (selector) => document.querySelector(selector);
  const data = JSON.parse(findElement("#data").textContent);
  const { homeLink, getPage } = createDashboardPages(data);
  const showRanking = createRanking(findElement("#ranking"), createRankingColumns(data.labels));
  const showExcerpts = createExcerptList(findElement("#excerpts"), data);
  const loadReport = createShardLoader(".report-shard", data.callsPerShard);
  const [summary, report] = [findElement("#summary"), findElement("#report")];
  const scrollPositions = new Map();

  function showMetrics(row) {
    findElement("#figures").hidden = !row;
    if (!row) return;
    const renderMetric = (name, value, note) => createElement("div", {}, createElement("dt", {}, name), createElement("dd", {}, createElement("b", {}, value), createElement("small", {}, note)));
    const renderLabel = ([label, name]) => renderMetric(renderTag(label, name), format.percent(row[`n_${label}`] / row.questions), format.count(row[`n_${label}`], "answer"));
    const metrics = [
      row.asks && renderMetric("Open asks", format.integer(row.open_asks), `of ${format.count(row.asks, "ask")}`),
      renderMetric("Evasion, 0 to 1", format.score(row.evasion), format.interval(row)),
      ...Object.entries(data.labels).map(renderLabel),
      renderMetric("Non-answer", format.score(row.non_answer_rate), "mean probability"),
    ];
    findElement("#figures").replaceChildren(...metrics.filter(Boolean));
  }

  function showTabs(page, requestedTab) {
    const tabs = Object.entries(page.tabs ?? {}).filter(([, tab]) => tab.rows.length);
    findElement("#ranking").hidden = !tabs.length;
    if (!tabs.length) return;
    page.selectedTab = (tabs.find(([by]) => by === requestedTab) ?? tabs[0])[0];
    const selectTab = (by) => {
      showTabs(page, by);
      findElement("#tabs [aria-pressed=true]").focus();
    };
    findElement("#tabs").hidden = tabs.length === 1;
    findElement("#tabs").replaceChildren(
      ...tabs.map(([by, tab]) => createElement("button", { type: "button", ariaPressed: String(by === page.selectedTab), onclick: () => selectTab(by) }, tab.title)),
    );
    showRanking(page.tabs[page.selectedTab]);
  }

  async function showSummary(page) {
    findElement("#span").textContent = page.eyebrow;
    findElement("#summary h1").textContent = page.title;
    findElement("#summary .lede").textContent = page.lede;
    showMetrics(page.metrics);
    drawNewTopics(findElement("#new-topics"), page.latestCall);
    drawTopicMap(findElement("#topic-map"), page.topicMap);
    findElement("#panels").hidden = !page.trend;
    if (page.trend) {
      drawTrend(findElement("#trend"), { ...page.trend, typical: data.typical });
      drawTactics(findElement("#tactics"), data.tactics, page.metrics, page.overall);
    }
    showTabs(page, page.selectedTab);
    await showExcerpts(page.excerpts);
  }

  function showReport(page) {
    if (page.lede) report.querySelector(".lede")?.append(` ${page.lede}`);
    charts.drawCharts(report);
    attachCallControls(report.querySelector(".call"));
  }

  function showBreadcrumbs(steps) {
    const links = steps.map((step, index) => (index < steps.length - 1 ? createElement("a", { href: step.href }, step.name) : createElement("span", {}, step.name)));
    findElement("#trail").replaceChildren(...links);
  }

  function scrollToAnchor(id) {
    const target = id && report.querySelector(`#${CSS.escape(id)}`);
    target?.focus({ preventScroll: true });
    target?.scrollIntoView();
  }

  async function routeFragment(event) {
    const fragment = location.hash;
    if (event) scrollPositions.set(new URL(event.oldURL).hash || homeLink.href, scrollY);
    const page = getPage(fragment);
    const html = page.reportIndex === undefined ? "" : await loadReport(page.reportIndex);
    if (fragment !== location.hash) return;

    report.innerHTML = html; // It was escaped when this file was rendered.
    report.hidden = !html;
    summary.hidden = Boolean(html);
    showBreadcrumbs([homeLink, ...(page.trail ?? [])]);
    document.title = [page.title, page.excerpts || html ? page.eyebrow : "", "Sidestep"].filter(Boolean).join(" · ");
    await (html ? showReport(page) : showSummary(page));
    if (fragment !== location.hash) return;
    if (event) {
      (html ? report : summary).querySelector("h1").focus({ preventScroll: true });
      scrollTo(0, scrollPositions.get(fragment || homeLink.href) ?? 0);
    }
    scrollToAnchor(page.anchor);
  }

  // In a notebook's `srcdoc` iframe, the browser would resolve a fragment link against the parent's URL.
  document.addEventListener("click", (event) => {
    const fragment = event.target.closest("a[href^='#']")?.getAttribute("href");
    if (!fragment || event.defaultPrevented || event.ctrlKey || event.metaKey || event.shiftKey) return;
    event.preventDefault();
    if (report.contains(event.target)) scrollToAnchor(fragment.slice(1)); // The URL's fragment names the call.
    else location.hash = fragment;
  });
  addEventListener("hashchange", routeFragment);
  routeFragment();
})();
