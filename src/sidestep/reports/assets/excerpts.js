// The dashboard's list of asks with their evidence. Calls are decompressed only until the page is full.
function createExcerptList(section, data) {
  const PAGE_SIZE = 40;
  const loadExcerpts = createShardLoader(".excerpt-shard", data.callsPerShard);
  const openOnlyButton = section.querySelector(".controls button");
  const moreButton = section.querySelector(".more button");
  const labels = Object.keys(data.labels);
  let view;
  let renderCount = 0;

  function renderQuote(title, speaker, text) {
    const attribution = speaker && createElement("b", {}, speaker);
    return createElement("div", { className: "excerpt-quote" }, createElement("abbr", { title }, title[0]), attribution, createElement("p", { className: text ? "prose" : "muted" }, text ?? "Not taken up."));
  }

  function renderExcerpt(excerpt, call) {
    const isAnsweredLater = excerpt.status > 0 && !excerpt.isOpen;
    const status = isAnsweredLater ? renderTag(labels[0], "Answered in a follow-up") : renderTag(labels[excerpt.status], data.statuses[excerpt.status]);
    const link = data.hasFullText && createElement("a", { href: `${call.href}/exchange-${excerpt.exchange}`, className: "screen-only" }, "Read the exchange");
    return createElement(
      "article",
      { className: "excerpt" },
      createElement("div", { className: "excerpt-status" }, status, data.topics[excerpt.topic] && createElement("span", {}, data.topics[excerpt.topic].name), link),
      createElement("div", {}, renderQuote("Question", excerpt.analystName, excerpt.text), renderQuote("Answer", excerpt.respondentName, excerpt.evidence)),
    );
  }

  async function renderList() {
    const renderId = ++renderCount;
    const { calls, matchesExcerpt, limit, isOpenOnly } = view;
    const nodes = [];
    let excerptCount = 0;
    let loadedCallCount = 0;
    while (loadedCallCount < calls.length && excerptCount < limit) {
      const call = calls[loadedCallCount++];
      const excerpts = convertToRecords(await loadExcerpts(call.call)).filter((excerpt) => matchesExcerpt(excerpt) && (excerpt.isOpen || !isOpenOnly));
      if (renderId !== renderCount) return;
      excerpts.sort((a, b) => b.isOpen * b.status - a.isOpen * a.status);
      if (excerpts.length && !view.isWholeCall) nodes.push(createElement("h3", {}, createElement("a", { href: call.href }, [call.name, call.when].filter(Boolean).join(" · "))));
      nodes.push(...excerpts.map((excerpt) => renderExcerpt(excerpt, call)));
      excerptCount += excerpts.length;
    }
    const noun = isOpenOnly || !data.hasFullText ? "open ask" : "ask";
    moreButton.hidden = loadedCallCount === calls.length;
    openOnlyButton.ariaPressed = String(isOpenOnly);
    section.querySelector(".excerpt-list").replaceChildren(...nodes);
    const extent = moreButton.hidden ? "" : `, from the latest ${format.fraction(loadedCallCount, calls.length)} calls`;
    section.querySelector("[role=status]").textContent = `${format.count(excerptCount, noun)}${extent}`;
  }

  openOnlyButton.addEventListener("click", () => {
    view.isOpenOnly = !view.isOpenOnly;
    renderList();
  });
  moreButton.addEventListener("click", () => {
    view.limit += 3 * PAGE_SIZE;
    renderList();
  });

  // A view has `calls`, newest first, and the predicate `matchesExcerpt`. It also stores its filter and row limit.
  return async function showView(next) {
    section.hidden = !next;
    if (!next) return void ++renderCount;
    view = Object.assign(next, { limit: PAGE_SIZE, isOpenOnly: false, ...next });
    section.querySelector(".excerpt-list").replaceChildren();
    await renderList();
  };
}

const renderTag = (label, name) => createElement("span", { className: `tag ${label}` }, createElement("i", { className: "disc" }), name);
