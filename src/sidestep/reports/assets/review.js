// The review page. It advances only after the server has saved the label, and accepts a label only for the visible pair.
(() => {
  // A label key is ignored for this long after a pair appears or is labelled, so that a double press labels one pair.
  const MIN_DISPLAY_MS = 400;
  const REQUEST_TIMEOUT_MS = 60_000;
  const TASK_TITLES = { label: "Labelling", second: "Second opinion", adjudicate: "Adjudication" };

  const $ = (id) => document.getElementById(id);
  const buttons = [...$("choices").children];
  const query = new URLSearchParams(location.search);
  const task = query.get("task") ?? "label";
  const texts = new Map();
  let reviewer = query.get("reviewer");
  let items = [];
  let currentIndex = 0;
  let visitedIndexes = []; // The labelled and skipped pairs, most recent last. Back moves through them.
  let resumeIndex = 0; // The pair to return to after Back.
  let pendingChoice = null; // The label that is being saved.
  let actionQueue = Promise.resolve();
  let unlockTimer = null;

  async function fetchJson(path, options) {
    const response = await fetch(path, { ...options, signal: AbortSignal.timeout(REQUEST_TIMEOUT_MS) }).catch(() => {
      throw new Error("The server does not answer. Start it again, and then repeat this.");
    });
    if (response.status === 204) return null;
    if (response.status === 401) throw new Error("The session has expired. Open the link with the token again.");
    const body = await response.json().catch(() => ({}));
    if (!response.ok) throw new Error(typeof body.detail === "string" ? body.detail : `Error ${response.status}.`);
    return body;
  }

  async function fetchText({ key }) {
    if (!texts.has(key)) texts.set(key, await fetchJson(`/pairs/${key}`));
    return texts.get(key);
  }

  // Run `action` after all earlier actions, so that a key pressed during a slow request is not lost.
  function enqueueAction(action) {
    actionQueue = actionQueue.then(action).then(
      () => ($("problem").hidden = true),
      (error) => Object.assign($("problem"), { textContent: error.message, hidden: false }),
    );
  }

  function showStatus(text, isPending = false) {
    $("saved").textContent = text;
    $("saved").classList.toggle("pending", isPending);
  }

  // Reject labels for `duration` milliseconds, or until the next call if it is Infinity.
  function lockChoices(duration) {
    const setLocked = (isLocked) => buttons.forEach((button) => (button.ariaDisabled = String(isLocked)));
    clearTimeout(unlockTimer);
    setLocked(duration > 0);
    if (duration < Infinity) unlockTimer = setTimeout(setLocked, duration, false);
  }

  function markChoice(choice) {
    for (const button of buttons) button.ariaPressed = String(button.dataset.choice === choice);
  }

  const getChoiceName = (choice) => buttons.find((button) => button.dataset.choice === choice).lastElementChild.textContent;

  // Return the index of the first unlabelled pair from `start`, wrapping around, or `items.length` if there is none.
  function findUnlabelled(start) {
    const ahead = items.findIndex((item, index) => index >= start && !item.choice);
    const open = ahead >= 0 ? ahead : items.findIndex((item) => !item.choice);
    return open >= 0 ? open : items.length;
  }

  // Return the position of the displayed pair in `visitedIndexes`, which is its length unless Back was used.
  function getHistoryPosition() {
    const position = visitedIndexes.indexOf(currentIndex);
    return position >= 0 ? position : visitedIndexes.length;
  }

  async function showPair(index, lockDuration = MIN_DISPLAY_MS) {
    const item = items[index];
    lockChoices(Infinity);
    const text = await Promise.resolve(item && fetchText(item)).finally(() => lockChoices(lockDuration));
    currentIndex = index;
    if (index === resumeIndex) visitedIndexes = visitedIndexes.filter((visited) => visited !== index);
    const doneCount = items.filter(({ choice }) => choice).length;
    $("place").textContent = item ? `Pair ${index + 1}` : "";
    $("count").textContent = `${doneCount} of ${items.length} done`;
    Object.assign($("progress"), { max: items.length || 1, value: doneCount });
    $("pair").hidden = $("choices").hidden = $("skip").hidden = !item;
    $("end").hidden = Boolean(item);
    $("disputed").hidden = !item?.disputed.length;
    $("ending").textContent = items.length ? "All done" : "Nothing to do here yet";
    $("back").ariaDisabled = String(getHistoryPosition() === 0);
    if (!item) return;
    $("question").textContent = text.question;
    $("answer").textContent = text.answer;
    $("disputed").textContent = `The reviewers said: ${item.disputed.map(getChoiceName).join(", ")}.`;
    markChoice(item.choice);
    scrollTo(0, 0);
    const nextItem = items[findUnlabelled(index + 1)];
    if (nextItem) fetchText(nextItem).catch(() => {}); // Prefetch only: `showPair` retries and reports any error.
  }

  // Record the displayed pair as the most recent one, and show the next unlabelled pair.
  async function showNextUnlabelled() {
    visitedIndexes = [...visitedIndexes.filter((visited) => visited !== currentIndex), currentIndex];
    resumeIndex = findUnlabelled(currentIndex === resumeIndex ? resumeIndex + 1 : resumeIndex);
    await showPair(resumeIndex);
  }

  async function showPreviousPair() {
    if (getHistoryPosition() > 0) await showPair(visitedIndexes[getHistoryPosition() - 1], 0);
  }

  async function skipPair() {
    if (!items[currentIndex]) return;
    if (currentIndex === resumeIndex) await showNextUnlabelled();
    else await showPair(visitedIndexes[getHistoryPosition() + 1] ?? resumeIndex);
  }

  // A label chosen during a save corrects the pair that is still displayed.
  function chooseLabel(button) {
    if (button.ariaDisabled === "true") return showStatus("Key ignored: too soon");
    const isSaving = pendingChoice !== null;
    const index = currentIndex;
    pendingChoice = button.dataset.choice;
    lockChoices(MIN_DISPLAY_MS);
    markChoice(pendingChoice);
    showStatus(`Saving: ${getChoiceName(pendingChoice)}…`, true);
    if (!isSaving) enqueueAction(() => savePendingChoice(index));
  }

  async function savePendingChoice(index) {
    const item = items[index];
    const request = { method: "PUT", headers: { "content-type": "application/json" } };
    let choice;
    try {
      while (choice !== pendingChoice) {
        choice = pendingChoice;
        await fetchJson(`/pairs/${item.key}/label`, { ...request, body: JSON.stringify({ reviewer, task, choice }) });
        item.choice = choice;
      }
    } catch (error) {
      markChoice(items[currentIndex]?.choice);
      showStatus("");
      throw new Error(`Not saved. ${error.message}`);
    } finally {
      pendingChoice = null;
    }
    showStatus(`Saved: ${getChoiceName(choice)}`);
    if (index === currentIndex) await showNextUnlabelled();
  }

  async function startReview() {
    let similarName;
    try {
      ({ reviewer, items, similar_name: similarName } = await fetchJson(`/queue?${new URLSearchParams({ reviewer, task })}`));
      resumeIndex = findUnlabelled(0);
      visitedIndexes = [...Array(resumeIndex).keys()];
      await showPair(resumeIndex);
    } catch (error) {
      showStartForm();
      throw error;
    }
    if (similarName) {
      const href = `/?${new URLSearchParams({ reviewer: similarName, task })}`;
      Object.assign($("similar").firstElementChild, { href, textContent: `continue as ${similarName}` });
    }
    $("similar").hidden = !similarName;
    $("task").textContent = TASK_TITLES[task];
    $("who").textContent = reviewer;
    $("who").hidden = $("desk").hidden = false;
  }

  function showStartForm() {
    $("start").hidden = false;
    $("start").elements.reviewer.focus();
  }

  for (const button of buttons) button.onclick = () => chooseLabel(button);
  $("back").onclick = () => enqueueAction(showPreviousPair);
  $("skip").onclick = () => pendingChoice === null && enqueueAction(skipPair); // A save advances by itself.
  $("help").onclick = () => {
    $("rubric").hidden = !$("rubric").hidden;
    if (!$("rubric").hidden) $("rubric").scrollIntoView({ block: "nearest" });
  };
  $("rubric").hidden = matchMedia("(max-width: 62rem)").matches;
  // Keep the focus off buttons: a focused button would be activated by the space bar, which is used to scroll.
  $("desk").addEventListener("mousedown", (event) => event.target.closest("button") && event.preventDefault());

  addEventListener("keydown", (event) => {
    if (event.repeat || event.ctrlKey || event.metaKey || event.altKey) return;
    const matchesKey = (button) => button.dataset.key.toLowerCase() === event.key.toLowerCase();
    const button = [...document.querySelectorAll("[data-key]")].find(matchesKey);
    if (!button?.checkVisibility()) return;
    event.preventDefault();
    button.click();
  });

  if (reviewer) enqueueAction(startReview);
  else showStartForm();
})();
