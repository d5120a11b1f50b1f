// The web app's result page: writes the stored report into this document, and adds the toolbar.
const findElement = (selector) => document.querySelector(selector);

function attachDownloads(result) {
  const panel = findElement("#app-downloads");
  panel.querySelector(".note").textContent = [
    `Each download is complete, with ${format.count(result.exchangeCount, "exchange")}. Filters and searches on this page do not apply.`,
    result.failureCount && "Each also names the files that could not be read.",
    ...result.downloadErrors,
  ].filter(Boolean).join("\n");
  panel.addEventListener("beforetoggle", () => panel.querySelector(".controls").append(...createDownloadLinks(result)), { once: true });
}

function attachDetailsDialog(result) {
  const dialog = findElement("#app-details");
  const alert = dialog.querySelector("[role=alert]");

  function renderCall(call) {
    const fieldset = dialog.querySelector("template").content.firstElementChild.cloneNode(true);
    fieldset.querySelector("legend").textContent = call.source;
    for (const field of fieldset.elements) field.value = call[field.name] ?? "";
    return fieldset;
  }

  async function saveDetails() {
    const readFields = (fieldset) => Object.fromEntries([...fieldset.elements].map(({ name, value }) => [name, value || null]));
    const body = new FormData();
    body.append("state", new Blob([result.state]));
    body.append("details", JSON.stringify([...dialog.querySelectorAll("fieldset")].map(readFields)));
    await resultStore.saveResult({ ...result, ...(await requestResult("app/edit", body)) });
    history.replaceState(null, "", resultStore.getResultUrl(result.id)); // The fragment's call can have a new index.
    location.reload();
  }

  findElement("#app-edit").addEventListener("click", () => {
    dialog.querySelector("form > div").replaceChildren(...result.calls.map(renderCall));
    alert.hidden = true;
    dialog.showModal();
  });
  dialog.addEventListener("submit", (event) => {
    if (event.submitter.formMethod === "dialog") return;
    event.preventDefault();
    event.submitter.disabled = true;
    saveDetails().catch((error) => {
      Object.assign(alert, { textContent: error.message, hidden: false });
      event.submitter.disabled = false;
    });
  });
}

async function showResult(result) {
  const toolbar = findElement("template").content;
  const report = await decodeDownload(result.downloads.html).text();
  document.open();
  document.write(report);
  document.close();
  document.body.prepend(toolbar);
  attachDownloads(result);
  attachDetailsDialog(result);
  createJobQueue(findElement("#app-jobs"));
  findElement("#app-print").addEventListener("click", () => print());
  // The back/forward cache could otherwise show a result that has since been cleared.
  addEventListener("pageshow", (event) => event.persisted && location.reload());
}

// document.open would abort a load that is still in progress.
addEventListener("load", async () => {
  const result = await resultStore.loadResult(new URLSearchParams(location.search).get("id") ?? "").catch(() => null);
  if (result) await showResult(result);
  else location.replace("./?missing");
});
