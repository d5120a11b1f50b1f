// A company's topics: those that are new on its latest call, and the map of open asks by topic and call.
function drawNewTopics(section, latest) {
  section.hidden = !latest?.earlierCallCount;
  if (section.hidden) return;
  const earlierCalls = latest.earlierCallCount === 1 ? "the previous call" : `the previous ${latest.earlierCallCount} calls`;
  section.querySelector(".note").textContent = latest.newTopics.length
    ? `Topics left open in ${latest.when} that were answered, or not asked, on ${earlierCalls}. The counts are too small to show a trend: read the sentences.`
    : `No topic was left open in ${latest.when} that was not also open on ${earlierCalls}.`;
  section.querySelector("ul").replaceChildren(
    ...latest.newTopics.map(({ name, href, description }) => createElement("li", {}, createElement("a", { href }, name), createElement("span", {}, description))),
  );
}

// `map.topics` has one entry per row, with the `counts` of each of `map.calls`.
function drawTopicMap(section, map) {
  const MAX_PRINTED_CALLS = 12;
  const MAX_SHADE = 3;
  section.hidden = !map?.topics.length;
  if (section.hidden) return;
  const hasReference = map.topics.some((topic) => topic.reference_rate !== null);
  const getCallClass = (index) => (index < map.calls.length - MAX_PRINTED_CALLS ? "screen-only" : "");

  function renderCell(topic, call, index) {
    const counts = topic.counts[index];
    if (!counts) return createElement("td", { className: getCallClass(index) });
    const title = `${topic.name}, ${call.name}: ${format.fraction(counts.open_asks, counts.asks)} open`;
    const properties = { href: `${call.href}/${topic.key}`, className: `shade-${Math.min(counts.open_asks, MAX_SHADE)}`, title, ariaLabel: title };
    return createElement("td", { className: getCallClass(index) }, createElement("a", properties, createElement("b", {}, `${counts.open_asks}`), `/${counts.asks}`));
  }

  const renderRow = (topic) =>
    createElement(
      "tr",
      {},
      createElement("th", { scope: "row" }, createElement("a", { href: topic.href }, topic.name)),
      ...map.calls.map((call, index) => renderCell(topic, call, index)),
      createElement("td", { className: "number total" }, format.fraction(topic.open_asks, topic.asks)),
      hasReference && createElement("td", { className: "number wide-only" }, format.percent(topic.share_not_answered)),
      hasReference && createElement("td", { className: "number muted wide-only" }, format.percent(topic.reference_rate ?? NaN)),
    );
  const renderHeading = (className, ...children) => createElement("th", { scope: "col", className }, ...children);
  section.querySelector("thead").replaceChildren(
    createElement(
      "tr",
      {},
      renderHeading("", "Topic"),
      ...map.calls.map((call, index) => renderHeading(`call-heading ${getCallClass(index)}`, createElement("a", { href: call.href }, call.name))),
      renderHeading("number total", "All calls"),
      hasReference && renderHeading("number wide-only", "Not answered"),
      hasReference && renderHeading("number wide-only", "Reference calls"),
    ),
  );
  section.querySelector("tbody").replaceChildren(...map.topics.map(renderRow));
  section.querySelector(".print-only").textContent = map.calls.length > MAX_PRINTED_CALLS ? `The latest ${MAX_PRINTED_CALLS} of ${map.calls.length} calls are printed.` : "";
  section.style.setProperty("--calls", map.calls.length);
  const scroller = section.querySelector(".scroll");
  scroller.scrollLeft = scroller.scrollWidth; // The latest call is on the right.
}
