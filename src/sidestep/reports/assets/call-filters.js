// The filters and the search of one call's report. They apply to the open asks and to the exchanges.

// Returns one case-insensitive pattern per word of `query`, which matches at the start of a word, so that "AI"
// does not match "gain". Straight and curly apostrophes match each other.
function parseSearchQuery(query) {
  const words = query.replace(/["“”]/g, " ").split(/\s+/).filter(Boolean);
  const escapeWord = (word) => word.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&").replace(/['‘’]/g, "['‘’]");
  return words.map((word) => new RegExp(`${/^\w/.test(word) ? "\\b" : ""}${escapeWord(word)}`, "gi"));
}

function listSearchableNodes(element) {
  return [...element.querySelectorAll(".prose, .speaker")].flatMap((root) => {
    const walker = document.createTreeWalker(root, NodeFilter.SHOW_TEXT);
    const nodes = [];
    while (walker.nextNode()) if (!walker.currentNode.parentElement.matches("abbr, .follow-up")) nodes.push(walker.currentNode);
    return nodes;
  });
}

function highlightMatches(nodes, patterns) {
  if (!CSS.highlights) return;
  const highlight = new Highlight();
  for (const node of nodes) {
    for (const { 0: match, index } of patterns.flatMap((pattern) => [...node.data.matchAll(pattern)])) {
      highlight.add(new StaticRange({ startContainer: node, startOffset: index, endContainer: node, endOffset: index + match.length }));
    }
  }
  CSS.highlights.set("search", highlight);
}

// Returns whether one ask, given as its data attributes, has both `topic` and `status`. An empty value matches any.
function isMatchingAsk(ask, topic, status) {
  const isOpen = ask.status !== "answered" && !("answeredLater" in ask);
  return (!topic || ask.topic === topic) && (!status || (status === "open" ? isOpen : ask.status === status));
}

function populateFilterOptions(call, fields) {
  const listOptions = (selector, getValue) => {
    const entries = [...call.querySelectorAll(selector)].map((element) => [getValue(element), element.textContent]);
    return [...new Map(entries)].sort((a, b) => a[1].localeCompare(b[1])).map(([value, text]) => new Option(text, value));
  };
  fields.topic.append(...listOptions(".asks .topic", (element) => element.parentElement.dataset.topic));
  fields.tactic.append(...listOptions(".exchange .tactic", (element) => element.closest(".exchange").dataset.tactic));
  for (const [label, selector] of [["Management", ".executive"], ["Analysts", ".analyst"]]) {
    const group = Object.assign(document.createElement("optgroup"), { label });
    group.append(...listOptions(selector, (element) => element.textContent));
    if (group.children.length) fields.speaker.append(group);
  }
  for (const select of [fields.topic, fields.tactic, fields.speaker]) select.hidden = select.length === 1;
  fields.status.hidden = !call.querySelector(".asks");
}

// Attaches the filters of `call`. Returns `clear`, which resets them, and `describe`, which lists those set in the form.
function attachCallFilters(call) {
  const form = call.querySelector(".filters");
  const fields = form.elements;
  const selects = [...form.querySelectorAll("select")];
  const toggles = [...call.querySelectorAll(".exchange-controls button")];
  const listPressed = () => toggles.filter((toggle) => toggle.ariaPressed === "true");
  const readRows = (selector, askSelector) =>
    [...call.querySelectorAll(selector)].map((element) => {
      const nodes = listSearchableNodes(element);
      return {
        element,
        nodes,
        text: nodes.map((node) => node.data).join(" "),
        asks: [...element.querySelectorAll(askSelector)].map((ask) => ask.dataset),
        tactics: [element, ...element.querySelectorAll(".attempt")].map((part) => part.dataset.tactic),
        speakers: [...element.querySelectorAll(".speaker b")].map((name) => name.textContent),
      };
    });
  const threads = readRows(".thread", ".attempt");
  const exchanges = readRows(".exchange", ".asks button");

  function describe() {
    const query = fields.text.value.trim();
    const choices = selects.filter((select) => select.value).map((select) => `${select.name} ${select.selectedOptions[0].text}`);
    return [...choices, ...(query ? [`search “${query}”`] : [])];
  }

  function showCounts() {
    const labels = listPressed().map((toggle) => `label ${toggle.firstChild.textContent}`);
    const active = [...describe(), ...labels];
    const openThreads = threads.filter((row) => !row.element.closest(".answered-later"));
    const counts = [[openThreads, "open asks"], [exchanges, "exchanges"]]
      .filter(([rows]) => rows.length)
      .map(([rows, noun]) => `${rows.filter((row) => !row.element.hidden).length} of ${rows.length} ${noun}`);
    form.querySelector(".shown").textContent = active.length ? `Showing ${counts.join(" and ")}. Filter: ${active.join(", ")}.` : "";
    fields.clear.hidden = !active.length;
  }

  function applyFilters() {
    const [topic, status, tactic, speaker] = selects.map((select) => select.value);
    const patterns = parseSearchQuery(fields.text.value);
    const labels = listPressed().map((toggle) => toggle.value);
    // An open ask names its analyst with the firm, and an uncertain respondent as "A or B".
    const isSpeaker = (name) => name.startsWith(`${speaker}, `) || name.split(" or ").includes(speaker);
    const isMatch = (row) =>
      (!(topic || status) || row.asks.some((ask) => isMatchingAsk(ask, topic, status))) &&
      (!tactic || row.tactics.includes(tactic)) &&
      (!speaker || row.speakers.some(isSpeaker)) &&
      patterns.every((pattern) => row.text.search(pattern) >= 0);
    const hasLabel = (row) => !labels.length || labels.some((label) => row.element.classList.contains(label));
    for (const row of threads) row.element.hidden = !isMatch(row);
    for (const row of exchanges) row.element.hidden = !(isMatch(row) && hasLabel(row));
    highlightMatches([...threads, ...exchanges].flatMap((row) => (row.element.hidden ? [] : row.nodes)), patterns);
    showCounts();
  }

  function clear() {
    for (const toggle of toggles) toggle.ariaPressed = "false";
    form.reset();
    applyFilters();
  }

  for (const toggle of toggles) {
    const count = exchanges.filter((row) => row.element.classList.contains(toggle.value)).length;
    toggle.hidden = !count && !toggle.querySelector(".tag");
    toggle.append(Object.assign(document.createElement("small"), { textContent: count }));
    toggle.addEventListener("click", () => {
      toggle.ariaPressed = String(toggle.ariaPressed !== "true");
      applyFilters();
    });
  }
  populateFilterOptions(call, fields);
  fields.clear.addEventListener("click", clear);
  form.addEventListener("input", applyFilters);
  form.addEventListener("submit", (event) => event.preventDefault());
  form.hidden = false;
  return { clear, describe };
}
