// The web app's start page: the input forms and the list of recent results.
(() => {
  const findElement = (selector) => document.querySelector(selector);
  const TIME_FORMAT = new Intl.DateTimeFormat("en", { dateStyle: "medium", timeStyle: "short" });
  const enqueueUpload = createJobQueue(findElement("#app-jobs"), showRecentResults);
  const enqueueFiles = (files) => enqueueUpload(files.map((file) => file.name), files.map((file) => [file.name, file]));

  function renderSummary(summary) {
    const link = createElement("a", { href: resultStore.getResultUrl(summary.id) }, summary.title);
    const details = createElement("small", {}, `${describeResult(summary)} · ${TIME_FORMAT.format(summary.createdAt)}`);
    const onclick = () => resultStore.deleteResult(summary.id).then(showRecentResults);
    const button = createElement("button", { type: "button", className: "screen-only", ariaLabel: `Remove ${summary.title}`, onclick }, "Remove");
    return createElement("li", {}, createElement("div", {}, link, details), button);
  }

  async function showRecentResults() {
    const summaries = await resultStore.listSummaries().catch(() => []); // The user can disable storage.
    findElement("#recent").hidden = !summaries.length;
    findElement("#recent ul").replaceChildren(...summaries.map(renderSummary));
  }

  function addSubmitHandler(selector, name, content) {
    findElement(selector).addEventListener("submit", (event) => {
      event.preventDefault();
      enqueueFiles([new File([content(Object.fromEntries(new FormData(event.target)))], name)]);
    });
  }

  addSubmitHandler("#transcript", "Pasted transcript", (fields) => fields.transcript);
  addSubmitHandler("#pair", "One pair", (fields) => JSON.stringify([fields]));
  findElement("#files input").addEventListener("change", ({ target }) => {
    enqueueFiles([...target.files]);
    target.value = "";
  });
  findElement("#ways").addEventListener("click", ({ target }) => {
    if (!target.value) return;
    for (const tab of findElement("#ways").children) {
      tab.ariaPressed = String(tab === target);
      findElement(`#${tab.value}`).hidden = tab !== target;
    }
  });
  findElement("#recent button").addEventListener("click", () => resultStore.clearResults().then(showRecentResults));
  findElement("#recent .note").textContent = `The last ${resultStore.MAX_RESULTS} are stored in this browser only, with their text.`;
  findElement("#missing").hidden = !new URLSearchParams(location.search).has("missing");
  addEventListener("pageshow", showRecentResults);
})();
