// Drawings. Their text is made by CSS or stands outside the tables, so that it is not pasted.

function niceTicks(low, high, most) {
  const span = high - low || 0.01;
  const unit = 10 ** Math.floor(Math.log10(span / most));
  const step = unit * [1, 2, 5, 10, 20].find((times) => span / (unit * times) <= most);
  const first = Math.ceil(low / step - 1e-9);
  return Array.from({ length: Math.floor(high / step + 1e-9) - first + 1 }, (_, at) => (first + at) * step);
}
const tickText = (metric, value) => String(Number((scaleOf(metric) * value).toFixed(4)));

// The scale fits the models that compete. One that is far behind them gets an arrow.
function usefulRange(rows) {
  const best = Math.max(...rows.map((row) => row.value));
  const gaps = rows.map((row) => best - row.value).toSorted((a, b) => a - b);
  const widest = Math.max(...rows.map((row) => row.interval[1] - row.interval[0]));
  const reach = Math.max(2.5 * gaps[Math.floor(0.7 * (gaps.length - 1))], 2 * widest, 0.001);
  const near = rows.filter((row) => best - row.value <= reach);
  const [low, high] = [Math.min(...near.map((row) => row.interval[0])), Math.max(...near.map((row) => row.interval[1]))];
  const margin = (high - low || 0.01) * 0.04;
  return [low - margin, high + margin];
}

function intervalDrawing(metric, rows) {
  const drawn = rows.filter((row) => row.interval);
  if (!drawn.length) return [];
  const [low, high] = usefulRange(drawn);
  const at = (value) => `${Math.max(0, (100 * (value - low)) / (high - low)).toFixed(2)}%`;
  const ticks = niceTicks(low, Math.min(high, 1), 4);
  const track = (...children) => html("span", { class: "track", "aria-hidden": "true" }, children);
  const marks = (row) =>
    row.value < low
      ? html("i", { class: "beyond" })
      : [
          html("i", { class: "bar", style: `left:${at(row.interval[0])};right:calc(100% - ${at(row.interval[1])})` }),
          html("i", { class: "dot", style: `left:${at(row.value)}` }),
        ];
  const lines = () => ticks.map((tick) => html("i", { class: "line", style: `left:${at(tick)}` }));
  return [{
    class: "plot",
    drawing: track(ticks.map((tick) => html("i", { class: "tick", style: `left:${at(tick)}`, "data-text": tickText(metric, tick) }))),
    value: () => null,
    cell: (row) => track(lines(), row.interval && marks(row)),
  }];
}

const timedRows = (rows) => rows.filter((row) => row.cpu_seconds > 0 && row.interval);

// Only the Pareto line's models and the best are named, in a column so that no two names overlap.
function costChart(all, metric, widest = 760) {
  const rows = timedRows(all);
  if (rows.length < 2) return null;
  const mostNamed = 10;
  const width = Math.min(widest, document.querySelector("main").clientWidth);
  const lineHeight = 18;
  const left = 36;
  const fan = 32;
  const right = width - Math.min(190, 0.34 * width + 30);
  const top = 16;
  const bottom = top + 340;
  const height = bottom + 40;
  const logs = rows.map((row) => Math.log10(row.cpu_seconds));
  const least = Math.floor(Math.min(...logs));
  const most = Math.floor(Math.max(...logs)) + 1;
  const [low, high] = usefulRange(rows);
  const x = (log) => left + ((right - left) * (log - least)) / (most - least);
  const y = (value) => bottom - (bottom - top) * Math.max(0, (value - low) / (high - low));
  const letters = Math.floor((width - right - fan - 4) / 6.6);
  // The Pareto line joins the models that no cheaper one beats.
  const front = rows
    .filter((row) => row.value >= low && !rows.some((other) => other.cpu_seconds < row.cpu_seconds && other.value >= row.value))
    .toSorted((a, b) => a.cpu_seconds - b.cpu_seconds);
  const steps = front.map((row, at) => (at ? `H${x(Math.log10(row.cpu_seconds))}V${y(row.value)}` : `M${x(Math.log10(row.cpu_seconds))} ${y(row.value)}`));
  const named = [...new Set([...front.toSorted(byScore), ...rows.toSorted(byScore)])].slice(0, mostNamed).toSorted(byScore);
  let previous = -Infinity;
  const label = (row, cx, cy) => {
    previous = Math.min(Math.max(cy, previous + lineHeight), bottom - lineHeight * (named.length - 1 - named.indexOf(row)));
    const score = row.value < low ? ` ${figure(metric, row.value)}` : "";
    return [
      svg("path", { d: `M${cx} ${cy}H${right}L${right + fan} ${previous}` }),
      svg("text", { x: right + fan + 3, y: previous + 4 }, nameOf(row.id).slice(0, letters - score.length) + score),
    ];
  };
  const points = rows.toSorted(byScore).map((row) => {
    const cx = x(Math.log10(row.cpu_seconds));
    const cy = y(row.value);
    const isNamed = named.includes(row);
    return svg(
      "a",
      { href: address("entry", row.id), class: `${row.verdict} ${isNamed ? "named" : "unnamed"}` },
      svg("title", {}, `${nameOf(row.id)}: ${figure(metric, row.value)} in ${costColumn.text(row.cpu_seconds)} s`),
      svg("circle", { cx, cy, r: 4 }),
      isNamed && label(row, cx, cy),
    );
  });
  const powers = Array.from({ length: most - least + 1 }, (_, at) => least + at);
  return svg(
    "svg",
    { class: "chart", viewBox: `0 0 ${width} ${height}`, width, role: "img", "aria-label": `${titleOf(metric)} against CPU seconds` },
    niceTicks(low, Math.min(high, 1), 6).map((tick) => [
      svg("line", { x1: left, x2: right, y1: y(tick), y2: y(tick) }),
      svg("text", { x: left - 6, y: y(tick) + 4, "text-anchor": "end" }, tickText(metric, tick)),
    ]),
    powers.map((power) => [
      svg("line", { x1: x(power), x2: x(power), y1: top, y2: bottom }),
      svg("text", { x: x(power), y: bottom + 18, "text-anchor": "middle" }, (right - left > 40 * powers.length || power % 2 === 0) && String(Number(`1e${power}`))),
    ]),
    svg("text", { x: (left + right) / 2, y: height - 4, "text-anchor": "middle" }, "CPU seconds per fit, and the Pareto line"),
    svg("path", { class: "pareto", d: steps.join("") }),
    points,
  );
}

function precisionChart(suite, curve) {
  const points = curve.map((precision, at) => `${5 * at},${100 - 100 * precision}`).join(" ");
  return html(
    "figure",
    {},
    svg("svg", { viewBox: "0 0 100 100", role: "img", "aria-label": `Precision against recall on ${suite}` }, svg("polyline", { points })),
    html("figcaption", {}, suite),
  );
}
