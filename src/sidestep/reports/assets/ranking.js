// The dashboard's ranking table, with sorting, search, pagination and export.
function createRanking(section, columnSets) {
  const PAGE_SIZE = 20;
  const searchInput = section.querySelector("input");
  const sortSelect = section.querySelector("select");
  const exportButton = section.querySelector(".export");
  const moreButton = section.querySelector(".more button");
  let view;

  const normalizeText = (text) => text.toLowerCase().replace(/[‘’]/g, "'");
  const hasValues = (key) => view.rows.some((row) => (row[key] ?? null) !== null);
  const listColumns = () => columnSets[view.columns ?? "evasion"].filter(({ key }) => hasValues(key) && !(key === "time" && view.isNamedByTime));
  const getTitle = (column) => column.title ?? column.heading ?? view.noun;

  // Commas separate alternatives. Each alternative is a list of words, all of which must match.
  const parseQuery = () => normalizeText(view.search).split(/[,;]/).map((term) => term.match(/\S+/g)).filter(Boolean);

  function filterRows() {
    const terms = parseQuery();
    const tickers = new Set(view.rows.map((row) => row.ticker?.toLowerCase()));
    function matchesTerm(row, words) {
      if (words.length === 1 && tickers.has(words[0])) return row.ticker?.toLowerCase() === words[0];
      const text = normalizeText([row.name, row.detail, row.company, row.ticker, row.when].join(" "));
      return words.every((word) => text.includes(word));
    }
    return view.rows.filter((row) => !terms.length || terms.some((words) => matchesTerm(row, words)));
  }

  function sortRows(rows) {
    const getSortValue = (row) => row[view.key === "name" && view.isNamedByTime ? "time" : view.key] ?? null;
    const compareValues = (a, b) => (typeof a === "string" ? a.localeCompare(b) : a - b) * (view.ascending ? 1 : -1);
    return rows.sort((a, b) => (getSortValue(a) === null) - (getSortValue(b) === null) || (getSortValue(a) === null ? 0 : compareValues(getSortValue(a), getSortValue(b))));
  }

  function highlightMatches(text) {
    const words = parseQuery().flat().sort((a, b) => b.length - a.length);
    if (!words.length) return [text];
    const patterns = words.map((word) => word.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&").replaceAll("'", "['‘’]"));
    return text.split(new RegExp(`(${patterns.join("|")})`, "i")).map((part, index) => (index % 2 ? createElement("mark", {}, part) : part));
  }

  function renderName(row) {
    const name = createElement(row.href ? "a" : "span", { href: row.href }, ...highlightMatches(row.name));
    return [name, row.detail && createElement("small", {}, ...highlightMatches(row.detail))];
  }

  function sortByColumn(column) {
    view.ascending = view.key === column.key ? !view.ascending : Boolean(column.ascending);
    view.key = column.key;
    renderTable();
  }

  // A narrow screen shows the essential columns and the one that determines the order.
  function getClassName(column, sortedColumn) {
    const isAlwaysVisible = column.isEssential || column === sortedColumn || column.key === sortedColumn?.derivedFrom;
    return `${column.className ?? ""} ${isAlwaysVisible ? "" : "wide-only"}`;
  }

  function renderHeading(column, className) {
    function onclick() {
      sortByColumn(column);
      section.querySelector(`th [name="${column.key}"]`).focus();
    }
    const ariaSort = view.key === column.key ? (view.ascending ? "ascending" : "descending") : null;
    return createElement("th", { scope: "col", className, ariaSort }, createElement("button", { type: "button", name: column.key, onclick }, column.heading ?? view.noun));
  }

  function renderTable(rowLimit = view.limit) {
    const rows = sortRows(filterRows());
    const visibleRows = rows.slice(0, rowLimit);
    const columns = listColumns();
    const classNames = columns.map((column) => getClassName(column, columns.find(({ key }) => key === view.key)));
    const renderCell = (row, column, className) =>
      column.render ? createElement("td", { className }, ...column.render(row, visibleRows)) : createElement("th", { scope: "row" }, ...renderName(row));
    section.querySelector("thead").replaceChildren(createElement("tr", {}, ...columns.map((column, index) => renderHeading(column, classNames[index]))));
    section.querySelector("tbody").replaceChildren(...visibleRows.map((row) => createElement("tr", {}, ...columns.map((column, index) => renderCell(row, column, classNames[index])))));
    sortSelect.replaceChildren(...columns.map((column) => new Option(`Sort by ${getTitle(column).toLowerCase()}`, column.key, false, column.key === view.key)));

    const isFiltered = parseQuery().length > 0;
    const filterNote = isFiltered ? `, filtered from ${format.integer(view.rows.length)} by “${view.search.trim()}”` : "";
    section.querySelector("[role=status]").textContent = rows.length ? `${format.integer(visibleRows.length)} of ${format.integer(rows.length)}${filterNote}` : "Nothing matches.";
    exportButton.textContent = isFiltered ? `Export ${format.count(rows.length, "filtered row")}` : "Export all rows";
    exportButton.disabled = !rows.length;
    moreButton.hidden = visibleRows.length === rows.length;
  }

  function exportRows() {
    const rows = sortRows(filterRows());
    const fields = listColumns().flatMap((column) => Object.entries(column.fields ?? { [column.heading]: column.key })).filter(([, key]) => hasValues(key));
    const isFiltered = parseQuery().length > 0;
    const filter = [view.scope, isFiltered && `Search: ${view.search.trim()} (${rows.length} of ${view.rows.length} rows)`].filter(Boolean).join("; ") || "None";
    downloadCsv(`sidestep-${view.title.toLowerCase()}${isFiltered ? "-filtered" : ""}.csv`, [
      [...fields.map(([heading]) => heading), "Filter"],
      ...rows.map((row) => [...fields.map(([, key]) => row[key]), filter]),
    ]);
  }

  searchInput.addEventListener("input", () => {
    view.search = searchInput.value;
    renderTable();
  });
  sortSelect.addEventListener("change", () => sortByColumn(listColumns().find(({ key }) => key === sortSelect.value)));
  exportButton.addEventListener("click", exportRows);
  moreButton.addEventListener("click", () => {
    view.limit += 5 * PAGE_SIZE;
    renderTable();
  });
  addEventListener("beforeprint", () => view && renderTable(Infinity));
  addEventListener("afterprint", () => view && renderTable());

  // A view has `title`, `noun`, `note`, `rows`, and the sort order's `key` and `ascending`. It also stores its search
  // text and row limit, so that back navigation restores them.
  return function showView(next) {
    view = Object.assign(next, { ascending: false, limit: PAGE_SIZE, search: "", ...next });
    searchInput.value = view.search;
    section.querySelector("h2").textContent = view.title;
    section.querySelector("h2 + .note").textContent = view.note;
    renderTable();
  };
}
