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

function choiceOfSets(whole, shown) {
  const item = (part) => {
    const title = part === whole ? `All ${setsOf(part)} together` : setsOf(part);
    const opens = part === shown ? html("b", {}, title) : link("suite", whole.name, title, `sets=${part.sets}`);
    return html("li", {}, opens, part !== shown && part !== whole && [": ", outcomeOf(part)]);
  };
  return whole.parts.length > 0 && html("ul", { id: "sets" }, [...whole.parts, whole].map(item));
}

function suiteView(name) {
  const whole = suites.get(name);
  if (!whole) return null;
  const suite = [...whole.parts, whole].find((part) => part.sets === viewOptions().get("sets")) ?? partsOf(whole)[0];
  const { headline, ranked, pretrained, partial } = suite;
  const title = titleOf(headline);
  const meanRank = { title: "Mean rank", value: (row) => row.mean_rank, text: (rank) => rank.toFixed(1), ascending: true };
  const covers = { title: "Benchmarks", value: (row) => row.benchmarks, text: (own) => `${own} of ${suite.benchmarks.length}` };
  const seeds = countColumn("Seeds", "seeds");
  const extra = [meanRank, seeds, parameterColumn, totalCostColumn];
  const explains = metrics.get(headline).is_of_instances;
  const each = folded("each", "Each benchmark", () => eachBenchmark(suite, explains ? ranked : rowsOf(suite)), suite.has_verdicts || explains);
  const complete = [...ranked, ...pretrained];
  const about = { benchmarks: suite.benchmarks };
  const ranking = (rows, family) => standings("ranked", captionOf(suite, family), headline, withControls(rows, suite.controls), extra, { ...aboutRanking(suite, family), among: ranked });
  const isMixed = suite === whole && whole.parts.length > 0;
  return [
    html("div", { class: "title" }, html("h1", {}, name), suiteChoice(name)),
    html("p", {}, `${suite.description} Ranked by the mean ${title} over ${setsOf(suite)}. `, html("span", { class: "quiet" }, `${title}: ${GLOSSARY[title]}`)),
    choiceOfSets(whole, suite),
    !isMixed && html("p", { class: "lead" }, suite !== whole && `On ${setsOf(suite)}: `, outcomeOf(suite)),
    explains && [html("p", {}, "Attention has no sign. Where a label depends on what a bag lacks, it ranks highest the instances that speak against it."), each],
    ranked.length > 0 && [
      byFamily("family", ranked, ranking),
      note(`${GLOSSARY.Verdict} ${repeatsOf(suite)} ${CAVEATS[suite.about] ?? ""} `, suite.controls.length > 0 && GLOSSARY.Controls),
      explained("Gap to the best", "one seed", "fit", "collapsed"),
    ],
    ["tcga", "tcga_hospitals"].includes(name) && heldOutHospitals(),
    pretrained.length > 0 && [
      html("h2", {}, "With pretrained weights"),
      standings("pretrained", `${captionOf(suite)}, with pretrained weights`, headline, pretrained, extra, { ...about, hasRanks: true }),
    ],
    pairComparison(suite),
    partial.length > 0 && [
      html("h2", {}, "Partial runs"),
      note("They lack benchmarks or repeats, so they are not ranked. Each mean is over what that run has, and cannot be compared with another."),
      standings("partial", `${withUnit(headline)} of partial runs on ${suite.label}`, headline, partial, [covers, countColumn("Repeats", "repeats"), seeds], about),
    ],
    !explains && each,
    timedRows(complete).length > 1 && folded("cost", `${title} against cost`, () => costChart(complete, headline)),
    paperFigures(name),
    heatMap(suite),
    complete.length > 0 && folded("metrics", "All metrics", () => moreMetrics(suite.label, complete, about)),
  ];
}

function statusOn(entry, name) {
  if (entry.is_shipped) return "published";
  if (entry.differed.includes(name)) return "rerun differed";
  return entry.reproduced.includes(name) ? "reproduced" : "rescored";
}

function scoreRow(id, name) {
  const score = scoreOf(id, name);
  const status = statusOn(entries.get(id), name);
  return { ...score, id, name, status, metric: score.headline, metrics: score, interval: score.low == null ? null : [score.low, score.high] };
}

function benchmarkView(name) {
  const facts = benchmarks.get(name);
  if (!facts) return null;
  const places = new Map(Object.entries(facts.standings));
  const rows = board.entries
    .filter((entry) => scoreOf(entry.id, name) && !entry.explains)
    .map((entry) => ({ ...scoreRow(entry.id, name), ...places.get(entry.id) }))
    .toSorted(byScore);
  const complete = rows.filter((row) => row.complete);
  const share = (value) => value != null && `${percent(value)}%`;
  const within = board.suites.filter((suite) => suite.benchmarks.includes(name));
  const counts = [countColumn("Repeats", "repeats"), countColumn("Seeds", "seeds"), parameterColumn];
  const section = (key, heading, own, about) =>
    own.length > 0 && [
      heading && html("h2", {}, heading),
      standings(key, `${withUnit(facts.headline)} on ${name}${heading ? `: ${heading}` : ""}`, facts.headline, own, counts, { benchmarks: [name], ...about }),
    ];
  const isPretrained = (row) => entries.get(row.id).pretrained;
  return [
    html("h1", {}, name),
    html("p", {}, facts.description),
    html("dl", {}, definitions([
      ["Bags", `${facts.bags.toLocaleString("en")}, of ${facts.min_size} to ${facts.max_size} instances with ${counted(facts.features, "feature")}`],
      ["Domain", facts.domain],
      ["Kind of label", facts.kind],
      ["Positive bags", share(facts.positive_share)],
      ["Witness rate", share(facts.witness_rate)],
      ["Protocol", facts.protocol],
      ["In suites", within.length > 0 && joined(within.map((suite) => link("suite", suite.name)))],
      ["Cite", facts.citation],
    ])),
    section("ranked", null, withControls(complete.filter((row) => !isPretrained(row)), facts.controls), { hasRanks: true, latex: facts.latex.all }),
    section("pretrained", "With pretrained weights", complete.filter(isPretrained), { hasRanks: true }),
    section("partial", "Partial runs", rows.filter((row) => !row.complete)),
    note(rows.length ? `${GLOSSARY.Verdict} ${CAVEATS[facts.about] ?? ""} ` : "No entry has this benchmark yet. ", facts.controls.length > 0 && GLOSSARY.Controls),
    rows.length > 0 && explained("Gap to the best", "fit", "collapsed", ...(rows.some((row) => "passes" in row) ? ["fails", "passes"] : [])),
    paperFigures(name),
    complete.length > 0 && folded("metrics", "All metrics", () => moreMetrics(name, complete, { benchmarks: [name] })),
  ];
}

function aboutView() {
  const content = document.getElementById("about").content.cloneNode(true);
  build(content.getElementById("glossary"), {}, definitions(Object.entries({ ...GLOSSARY, ...board.families })));
  for (const block of content.querySelectorAll("pre")) block.replaceWith(copyable(block.textContent));
  return [content];
}
