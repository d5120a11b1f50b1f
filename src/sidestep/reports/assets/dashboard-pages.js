// The content of the dashboard's pages, as plain objects. dashboard.js renders them.
function createDashboardPages(data) {
  const minQuestions = data.minReliableQuestions;
  const joinText = (separator, ...parts) => parts.filter(Boolean).join(separator);
  const divideOrNull = (count, total) => (total ? count / total : null);
  const countNewTopics = (latest) => (latest?.earlierCallCount ? latest.newTopics.length : null);
  const readTable = (by, describe) =>
    convertToRecords(data.tables[by]).map((row, index) => Object.assign(row, { share_direct: divideOrNull(row.n_direct, row.questions) }, describe(row, index)));

  const calls = readTable("call", (row) => ({ name: format.company(row), when: format.period(row), time: data.times[row.call], href: `#call-${row.call}` })).sort((a, b) => a.call - b.call);
  const companies = readTable("company", (row, index) =>
    row.company_key
      ? { name: format.company(row), detail: row.company && row.ticker, href: `#company-${index}`, newTopicCount: countNewTopics(data.latestCalls[row.call]) }
      : { name: row.source, detail: "company not stated", href: `#call-${row.call}`, newTopicCount: null },
  );
  const periods = readTable("period", (row) => ({ name: format.period(row), when: format.period(row), time: row.year + (row.quarter - 1) / 4 }));
  const executives = readTable("executive", (row, index) => ({ name: row.executive, detail: format.company(row), employer: format.company(row), href: `#executive-${index}` }));
  const analysts = readTable("analyst", (row, index) => ({ name: row.analyst, detail: row.analyst_firm, href: `#analyst-${index}` }));
  const companyByKey = new Map(companies.filter((company) => company.company_key).map((company) => [company.company_key, company]));
  const callsByCompany = Map.groupBy(calls, (call) => call.company_key);
  const topicCountsByCall = Map.groupBy(convertToRecords(data.topicCounts), (counts) => counts.call);
  const isOneCompany = companyByKey.size === 1 && companies.length === 1;

  const isReliable = (row) => row.questions >= minQuestions;
  const sortByTime = (rows) => rows.filter((row) => row.time !== null && row.evasion !== null).sort((a, b) => a.time - b.time);
  const sortNewestFirst = (rows) => rows.toSorted((a, b) => (b.time ?? 0) - (a.time ?? 0) || a.call - b.call);
  const formatSpan = (points) => [...new Set([points[0]?.when, points.at(-1)?.when])].filter(Boolean).join(" to ");
  const describeUnplotted = (count) => (count ? ` Not shown: ${format.count(count, "call")} without a company or quarter.` : "");
  const describeAnswers = (row) => (row.questions ? `Management answered ${format.percent(row.n_direct / row.questions)} of ${format.count(row.questions, "question")} directly.` : "No question here has a label.");
  const describeNoise = (row) => row.questions > 0 && !isReliable(row) && `With fewer than ${minQuestions} questions, the evasion score is mostly noise.`;
  const describeChange = (call) => (call.change_low > 0 || call.change_high < 0) && `Its evasion is ${format.score(Math.abs(call.change))} ${call.change > 0 ? "above" : "below"} the company's earlier calls, a difference whose 95% interval excludes zero.`;

  // Only rows with enough questions get a rank. The others follow them, in the same order.
  function rankRows(rows) {
    const sorted = rows.toSorted((a, b) => (b.evasion_shrunk ?? -1) - (a.evasion_shrunk ?? -1));
    const scores = sorted.filter(isReliable).map((row) => row.evasion_shrunk);
    return sorted.map((row) => ({ ...row, rank: isReliable(row) ? scores.indexOf(row.evasion_shrunk) + 1 : null }));
  }

  function buildRankingTab(title, noun, rows, scope) {
    const hasRanks = rows.some(isReliable);
    const note = hasRanks
      ? `Most evasive first, after shrinking towards the mean. A rank needs ${minQuestions} questions; rows with fewer come last. Where the 95% intervals overlap, the order is uncertain.`
      : `Most evasive first, after shrinking towards the mean. No row has the ${minQuestions} questions that a rank needs, so this order is mostly noise.`;
    return { title, noun, note, scope: joinText("; ", scope, data.scope), rows: rankRows(rows), key: hasRanks ? "rank" : "evasion_shrunk", ascending: hasRanks };
  }

  function buildChronologicalTab(title, noun, rows, scope, isNamedByTime) {
    const tab = buildRankingTab(title, noun, rows, scope);
    const note = `Newest first. An evasion score from fewer than ${minQuestions} questions is mostly noise.`;
    return rows.some((row) => row.time !== null) ? { ...tab, note, isNamedByTime, key: isNamedByTime ? "name" : "time", ascending: false } : tab;
  }

  function buildAsksTab(title, noun, rows, scope) {
    const note = joinText(" ", "Most open asks first.", rows.some((row) => row.reference_rate) && `Some topics are declined more often at every company: compare the share not answered with that in the reference calls.`);
    return { title, noun, note, scope: joinText("; ", scope, data.scope), rows, columns: "asks", key: "open_asks" };
  }

  const findTopicCounts = (call, topicIndex) => topicCountsByCall.get(call.call)?.find((counts) => counts.topic === topicIndex);

  function countTopic(selectedCalls, topicIndex) {
    const counts = selectedCalls.map((call) => findTopicCounts(call, topicIndex));
    const [asks, open_asks, notAnsweredCount] = ["asks", "open_asks", "not_answered"].map((key) => counts.reduce((sum, entry) => sum + (entry?.[key] ?? 0), 0));
    return { counts, asks, open_asks, share_not_answered: divideOrNull(notAnsweredCount, asks), reference_rate: data.topics[topicIndex].reference_rate };
  }

  const listTopics = (selectedCalls, baseHref) =>
    data.topics
      .map((topic, index) => ({ ...topic, ...countTopic(selectedCalls, index), href: `${baseHref}/${topic.key}` }))
      .filter((topic) => topic.asks)
      .sort((a, b) => b.open_asks - a.open_asks || b.asks - a.asks);

  // These rows have intervals, which are computed for all calls only.
  const overallTopics = convertToRecords(data.tables.topic).map((row) => ({ ...row, ...data.topics.find(({ key }) => key === row.topic), href: `#all/${row.topic}` }));

  function buildOverviewPage() {
    const companyTab = buildRankingTab("Companies", "Company", companies);
    const [first, second] = companyTab.rows.filter((row) => row.rank);
    const unplottedCount = calls.filter((call) => !(call.company_key && call.year && call.quarter)).length;
    return {
      title: joinText(" of ", format.count(calls.length, "call"), companyByKey.size && format.count(companyByKey.size, "company", "companies")),
      eyebrow: formatSpan(sortByTime(periods)),
      lede: joinText(" ", describeAnswers(data.overall), second && first.evasion_low > second.evasion_high && `${first.name} is the most evasive of those ranked.`),
      metrics: data.overall,
      trend: { points: sortByTime(periods), peers: [], note: `All calls of each fiscal quarter, with a 95% band.${describeUnplotted(unplottedCount)}` },
      tabs: {
        company: companyTab,
        topic: buildAsksTab("Topics", "Topic", overallTopics),
        call: buildChronologicalTab("Calls", "Call", calls),
        period: buildChronologicalTab("Quarters", "Quarter", periods, null, true),
        executive: buildRankingTab("Executives", "Executive", executives),
        analyst: buildRankingTab("Analysts", "Analyst", analysts),
      },
    };
  }

  function describeLatestCall(ownCalls) {
    const call = ownCalls.find((row) => data.latestCalls[row.call]);
    if (!call) return null;
    const { earlierCallCount, newTopics } = data.latestCalls[call.call];
    const describeTopic = ({ topic, description }) => ({ name: data.topics.find(({ key }) => key === topic).name, href: `${call.href}/${topic}`, description });
    return { when: call.name, earlierCallCount, newTopics: newTopics.map(describeTopic) };
  }

  function buildCompanyPage(company) {
    const ownCalls = callsByCompany.get(company.company_key).toSorted((a, b) => (a.time ?? 0) - (b.time ?? 0)).map((call) => ({ ...call, name: call.when || call.source, detail: call.when === call.date ? null : call.date }));
    const byQuarter = sortByTime(ownCalls).every((call) => call.year && call.quarter);
    const points = sortByTime(ownCalls).map((call) => (byQuarter ? call : { ...call, when: call.date }));
    const ranked = rankRows(companies).filter((row) => row.rank);
    const rank = ranked.length > 1 && ranked.find((row) => row.href === company.href)?.rank;
    const callsWithAsks = ownCalls.filter((call) => (call.asks ?? null) !== null);
    const topics = listTopics(callsWithAsks, company.href);
    const scope = isOneCompany ? null : `Company: ${company.name}`;
    const ownExecutives = executives.filter((row) => row.company_key === company.company_key).map((row) => ({ ...row, detail: null }));
    return {
      title: company.name,
      eyebrow: joinText(" · ", company.detail, format.count(ownCalls.length, "call"), formatSpan(points)),
      lede: joinText(" ", describeAnswers(company), rank && `For evasion it ranks ${rank} of the ${format.integer(ranked.length)} companies with at least ${minQuestions} questions.`, describeNoise(company)),
      trail: isOneCompany ? [] : [company],
      metrics: company,
      overall: isOneCompany ? null : data.overall,
      latestCall: describeLatestCall(ownCalls),
      topicMap: { calls: callsWithAsks, topics },
      trend: { points, peers: !isOneCompany && byQuarter ? sortByTime(periods) : [], note: `Each call, with a 95% band. Movement within the band is noise.${describeUnplotted(ownCalls.length - points.length)}` },
      tabs: {
        call: buildChronologicalTab("Calls", "Call", ownCalls, scope, true),
        topic: buildAsksTab("Topics", "Topic", isOneCompany ? overallTopics : topics, scope),
        executive: buildRankingTab("Executives", "Executive", ownExecutives, scope),
        analyst: buildRankingTab("Analysts", "Analyst", isOneCompany ? analysts : []),
      },
    };
  }

  const listCompanyTrail = (row) => (isOneCompany || !row.company_key ? [] : [companyByKey.get(row.company_key)]);
  const listCallTrail = (call) => [...listCompanyTrail(call), { name: call.when || call.source, href: call.href }];

  function buildCallPage(call) {
    const percentile = (call.percentile ?? null) !== null && `Its evasion is at percentile ${Math.min(Math.round(call.percentile), 99)} of calls of its length.`;
    const page = { title: call.name, eyebrow: call.when, trail: listCallTrail(call) };
    if (data.hasFullText) return { ...page, reportIndex: call.call, lede: describeChange(call) };
    const lede = joinText(" ", describeAnswers(call), percentile, describeChange(call), describeNoise(call));
    return { ...page, lede, metrics: call, excerpts: { calls: [call], matchesExcerpt: () => true, isWholeCall: true } };
  }

  function buildPersonPage(by, index) {
    const person = { executive: executives, analyst: analysts }[by][index];
    if (!person) return null;
    const lede = by === "executive" ? `Spoke in the answers to ${format.count(person.questions, "question")}.` : describeAnswers(person);
    return {
      title: person.name,
      eyebrow: joinText(" · ", by, person.detail, format.count(person.call_indices.length, "call")),
      lede: joinText(" ", lede, describeNoise(person)),
      trail: [...listCompanyTrail(person), person],
      metrics: person,
      excerpts: { calls: sortNewestFirst(person.call_indices.map((callIndex) => calls[callIndex])), matchesExcerpt: (excerpt) => excerpt[by].includes(index) },
    };
  }

  function buildTopicPage(topicIndex, selectedCalls, eyebrow, trail) {
    const topic = { ...data.topics[topicIndex], ...countTopic(selectedCalls, topicIndex) };
    const reference = topic.reference_rate !== null && `In the reference calls, ${format.percent(topic.reference_rate)} of asks on this topic are not answered when first asked.`;
    const countCompany = (company) => ({ name: company.name, detail: company.detail, ticker: company.ticker, href: `${company.href}/${topic.key}`, ...countTopic(callsByCompany.get(company.company_key), topicIndex), reference_rate: null });
    const companyRows = selectedCalls === calls && !isOneCompany ? [...companyByKey.values()].map(countCompany).filter((row) => row.asks) : [];
    return {
      title: topic.name,
      eyebrow,
      lede: joinText(" ", `${format.integer(topic.open_asks)} of ${format.count(topic.asks, "ask")} left open.`, reference),
      trail: [...trail, topic],
      tabs: { company: { ...buildAsksTab("Companies", "Company", companyRows, `Topic: ${topic.name}`), note: "Most open asks first. Companies with more calls have more asks." } },
      excerpts: { calls: sortNewestFirst(selectedCalls.filter((_, index) => topic.counts[index])), matchesExcerpt: (excerpt) => excerpt.topic === topicIndex },
    };
  }

  const home = isOneCompany ? buildCompanyPage(companies[0]) : buildOverviewPage();
  home.selectedTab = data.initialGrouping;

  // Returns the page for a URL fragment such as #company-3, #company-3/pricing or #call-12/exchange-4, or null.
  function buildPage(fragment) {
    const [, kind, indexText, detail] = fragment.match(/^#(all|company|call|executive|analyst)(?:-(\d+))?(?:\/(.+))?$/) ?? [];
    const index = Number(indexText);
    const topicIndex = data.topics.findIndex(({ key }) => key === detail);
    const [call, company] = [kind === "call" && calls[index], kind === "company" && companies[index]?.company_key && companies[index]];
    if (kind === "executive" || kind === "analyst") return buildPersonPage(kind, index);
    if (topicIndex < 0) return call ? { ...buildCallPage(call), anchor: detail } : company && !isOneCompany ? buildCompanyPage(company) : null;
    if (call) return buildTopicPage(topicIndex, [call], joinText(" · ", call.name, call.when), listCallTrail(call));
    if (company) return buildTopicPage(topicIndex, callsByCompany.get(company.company_key), company.name, listCompanyTrail(company));
    return buildTopicPage(topicIndex, calls, home.title, []);
  }

  const pages = new Map(); // A cached page keeps its tab, sort order and search text.
  return {
    homeLink: { name: isOneCompany ? companies[0].name : "All calls", href: "#all" },
    getPage: (fragment) => pages.get(fragment) ?? pages.set(fragment, buildPage(fragment) ?? home).get(fragment),
  };
}
