// The views of a suite and of a benchmark. Each takes the name in the address.

// A list that acted on every change would leave the page at the first arrow key.
function suiteChoice(current) {
  const groups = groupsOf(board.suites).map(([label, members]) =>
    html("optgroup", { label }, members.map((suite) => html("option", {}, suite.name))),
  );
  const go = (event) => {
    event.preventDefault();
    location.hash = address("suite", choice.value);
  };
  const choice = html("select", { id: "suite", onkeydown: (event) => event.key === "Enter" && go(event) }, groups);
  choice.value = current;
  return html("form", { onsubmit: go }, html("label", { class: "quiet" }, `One of ${board.suites.length} suites `, choice), " ", html("button", { class: "go" }, "Go"));
}

function suiteView(name) {
  const suite = suites.get(name);
  if (!suite) return null;
  const { headline, ranked, pretrained, partial } = suite;
  const count = suite.benchmarks.length;
  const title = titleOf(headline);
  const caption = `${withUnit(headline)} on ${name}, the mean of ${counted(count, "benchmark")}`;
  const meanRank = { title: "Mean rank", value: (row) => row.mean_rank, text: (rank) => rank.toFixed(1), ascending: true };
  const covers = { title: "Benchmarks", value: (row) => row.benchmarks, text: (own) => `${own} of ${count}` };
  const seeds = countColumn("Seeds", "seeds");
  const ofWhole = [meanRank, seeds, parameterColumn, costColumn, totalCostColumn];
  const explains = metrics.get(headline).is_of_instances;
  const each = folded("each", "Each benchmark", () => eachBenchmark(suite, explains ? ranked : rowsOf(suite)), suite.has_verdicts || explains);
  const whole = [...ranked, ...pretrained];
  const timed = whole.filter((row) => row.cpu_seconds > 0 && row.interval);
  const about = { benchmarks: suite.benchmarks, notes: `${repeatsOf(suite)} ${CAVEATS[suite.about] ?? ""}` };
  const ofPartial = "They lack benchmarks or repeats, so they are not ranked. Each mean is over what that run has, and cannot be compared with another.";
  return [
    html("div", { class: "title" }, html("h1", {}, name), suiteChoice(name)),
    html("p", {}, `${suite.description} Ranked by the mean ${title} over ${counted(count, "benchmark")}. `, html("span", { class: "quiet" }, `${title}: ${GLOSSARY[title]}`)),
    html("p", { class: "lead" }, outcomeOf(suite)),
    explains && [html("p", {}, "Attention has no sign. Where a label depends on what a bag lacks, it ranks highest the instances that speak against it."), each],
    ranked.length > 0 && [
      byFamily("family", ranked, (rows) => standings("ranked", caption, headline, rows, ofWhole, about)),
      note(`${GLOSSARY.Verdict} ${about.notes}`),
      explained("one seed", "fit", "collapsed"),
    ],
    ["tcga", "tcga_hospitals"].includes(name) && heldOutHospitals(),
    pretrained.length > 0 && [
      html("h2", {}, "With pretrained weights"),
      standings("pretrained", `${caption}, with pretrained weights`, headline, pretrained, ofWhole, about),
    ],
    pairComparison(suite),
    partial.length > 0 && [
      html("h2", {}, "Partial runs"),
      note(ofPartial),
      standings("partial", `${withUnit(headline)} of partial runs on ${name}`, headline, partial, [covers, countColumn("Repeats", "repeats"), seeds, costColumn], { ...about, notes: ofPartial }),
    ],
    !explains && each,
    timed.length > 1 && folded("cost", `${title} against cost`, () => costChart(timed, headline)),
    paperFigures(name),
    heatMap(suite),
    whole.length > 0 && folded("metrics", "All metrics", () => moreMetrics(name, whole, about)),
  ];
}

function scoreRow(id, name) {
  const score = scoreOf(id, name);
  const entry = entries.get(id);
  const status = entry.is_shipped ? "published" : entry.reproduced.includes(name) ? "reproduced" : "rescored";
  return { ...score, id, name, status, metric: score.headline, metrics: score, interval: score.low == null ? null : [score.low, score.high] };
}

function benchmarkView(name) {
  const facts = benchmarks.get(name);
  if (!facts) return null;
  const verdicts = new Map(Object.entries(facts.verdicts));
  const rows = board.entries
    .filter((entry) => scoreOf(entry.id, name) && !entry.explains)
    .map((entry) => ({ ...scoreRow(entry.id, name), verdict: verdicts.get(entry.id) }))
    .toSorted((a, b) => b.value - a.value);
  const whole = rows.filter((row) => row.complete);
  const control = (title) => title in facts.controls && `${figure(facts.headline, facts.controls[title][0])} ${titleOf(facts.headline)}`;
  const kindOf = (row) => (!row.complete ? "partial" : entries.get(row.id).pretrained ? "pretrained" : "ranked");
  const headings = { ranked: null, pretrained: "With pretrained weights", partial: "Partial runs" };
  const share = (value) => value != null && `${percent(value)}%`;
  const within = board.suites.filter((suite) => suite.benchmarks.includes(name));
  const about = { benchmarks: [name], notes: CAVEATS[facts.about] };
  return [
    html("h1", {}, name),
    html("p", {}, facts.description),
    html("dl", {}, definitions([
      ["Bags", `${facts.bags.toLocaleString("en")}, of ${facts.min_size} to ${facts.max_size} instances with ${counted(facts.features, "feature")}`],
      ["Domain", facts.domain],
      ["Kind of label", facts.kind],
      ["Positive bags", share(facts.positive_share)],
      ["Witness rate", share(facts.witness_rate)],
      ["Bag size alone", control("bag size")],
      ["Largest row sum alone", control("largest row sum")],
      ["Hospital alone", control("hospital")],
      ["Protocol", facts.protocol],
      ["In suites", within.length > 0 && joined(within.map((suite) => link("suite", suite.name)))],
      ["Cite", facts.citation],
    ])),
    Object.entries(headings).map(([kind, heading]) => {
      const own = rows.filter((row) => kindOf(row) === kind);
      const caption = `${withUnit(facts.headline)} on ${name}${heading ? `: ${heading}` : ""}`;
      const counts = [countColumn("Repeats", "repeats"), countColumn("Seeds", "seeds"), parameterColumn, costColumn];
      return own.length > 0 && [heading && html("h2", {}, heading), standings(kind, caption, facts.headline, own, counts, about)];
    }),
    note(rows.length ? `${GLOSSARY.Verdict} ${CAVEATS[facts.about] ?? ""}` : "No entry has this benchmark yet."),
    rows.length > 0 && explained("fit", "collapsed", ...(rows.some((row) => "passes" in row) ? ["fails", "passes"] : [])),
    paperFigures(name),
    whole.length > 0 && folded("metrics", "All metrics", () => moreMetrics(name, whole, { benchmarks: [name] })),
  ];
}

function aboutView() {
  const content = document.getElementById("about").content.cloneNode(true);
  build(content.getElementById("glossary"), {}, definitions(Object.entries({ ...GLOSSARY, ...board.families })));
  for (const block of content.querySelectorAll("pre")) block.replaceWith(copyable(block.textContent));
  return [content];
}
