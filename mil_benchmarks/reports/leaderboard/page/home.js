// The first view: the two main rankings, and then a card for each suite.

const groupsOf = (listed) => [...Map.groupBy(listed, (suite) => suite.group)];
// A run on `panel` is a partial run of many suites, so partial runs alone do not bring a suite to the front.
const isMinor = (suite) => suite.ranks_only_floors || suite.group.startsWith("Parts of");

// Partial runs without pretrained weights that beat the leader on what they share: on every benchmark, or significantly.
function strongerPartial(suite) {
  return suite.partial.find((row) => {
    const pair = pairOf(suite, row.id, suite.ranked[0].id);
    return !entries.get(row.id).pretrained && pair?.gap > 0 && (row.benchmarks === suite.benchmarks.length || (pair.p ?? 1) < 0.05);
  });
}

// It names a leader only if that means something.
function outcomeOf(suite) {
  const [leader] = suite.ranked;
  if (!leader) return ["No entry has all of it yet."];
  const score = (row) => `${figure(suite.headline, row.value)} ${titleOf(suite.headline)}`;
  const isLevelWithConstant = suite.ranked.some((row) => suite.constants.includes(row.id) && row.verdict !== "behind");
  let outcome = [html("b", {}, html("bdi", {}, leader.name)), ` leads with ${score(leader)}. ${leadOf(suite.ranked)}`];
  if (suite.ranks_only_floors) outcome = ["Only the simplest baselines have all of it so far."];
  else if (isLevelWithConstant) outcome = ["No ranked entry is significantly better than a constant answer."];
  const stronger = strongerPartial(suite);
  if (!stronger) return outcome;
  const covers = `${stronger.benchmarks} of ${counted(suite.benchmarks.length, "benchmark")} and ${counted(stronger.repeats, "repeat")}`;
  const gap = signed(suite.headline, pairOf(suite, stronger.id, leader.id).gap);
  return [...outcome, " A partial run is higher on what both have: ", html("bdi", {}, stronger.name), `, by ${gap} on ${covers}.`];
}

function suiteCard(suite) {
  return html(
    "a",
    { class: "card", href: address("suite", suite.name) },
    html("h3", {}, suite.name, " ", html("span", { class: "quiet" }, counted(suite.benchmarks.length, "benchmark"))),
    note(suite.description),
    html("p", {}, outcomeOf(suite)),
  );
}

function frontRanking(name, title) {
  const suite = suites.get(name);
  if (!suite.ranked.length) return null;
  const { headline } = suite;
  const caption = `${withUnit(headline)} on ${name}, the mean of ${counted(suite.benchmarks.length, "benchmark")}`;
  const about = { benchmarks: suite.benchmarks, notes: CAVEATS[suite.about] };
  const show = (rows) => {
    const timed = rows.filter((row) => row.cpu_seconds > 0 && row.interval);
    const score = figureColumn(titleOf(headline), headline, (row) => row.value, { class: "headline" });
    const columns = [modelColumn, score, ...tunedColumn(headline, rows), intervalColumn(headline), onlyOnScreen(familyColumn)];
    return html("div", { class: "beside" }, table(`front-${name}`, caption, columns, rows, { ...about, hasRanks: true }), timed.length > 1 && costChart(timed, headline, 420));
  };
  return [
    html("h2", {}, `${title}: `, link("suite", name)),
    html("p", {}, outcomeOf(suite), " ", html("span", { class: "quiet" }, `${suite.description} Shaded rows are level with the best.`)),
    byFamily(`family-${name}`, suite.ranked, show),
  ];
}

function homeView() {
  const cards = (listed) => groupsOf(listed).map(([group, members]) => [html("h2", {}, group), html("div", { class: "cards" }, members.map(suiteCard))]);
  const minor = board.suites.filter(isMinor);
  const shortcuts = { ordinal: "grades", regression: "numbers", survival: "survival", multilabel: "several labels", explain: "explanations" };
  return [
    html("h1", {}, "Which multiple-instance model is best?"),
    html("p", {}, "Every model is scored on the same bags and folds. Scores are in percent."),
    html("p", { id: "kinds" }, "More rankings: for ", joined(Object.entries(shortcuts).map(([name, text]) => link("suite", name, text))), "."),
    frontRanking("tcga", "Cancer slides"),
    frontRanking("panel", "Across fields"),
    heldOutHospitals(),
    folded("families", "The families of models", () => html("dl", {}, definitions(Object.entries(board.families)))),
    cards(board.suites.filter((suite) => !isMinor(suite))),
    folded("more", `${counted(minor.length, "more suite")}: parts of others, or with only the simplest baselines so far`, () => cards(minor)),
  ];
}
