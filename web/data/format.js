// Numbers as short text. What is unknown is a dash, never 0.

export const UNKNOWN = "–";

/**
 * Three significant digits.
 * @param {number} value
 */
export function figureText(value) {
  if (!Number.isFinite(value)) return UNKNOWN;
  const size = Math.abs(value);
  if (size === 0) return "0";
  if (size < 1e-4 || size >= 1e18) return value.toExponential(2);
  if (size < 999.5) return value.toPrecision(3);
  const step = Math.floor(Math.log10(size / 0.9995) / 3);
  return (value / 1000 ** step).toPrecision(3) + " kMGTP"[step];
}

/**
 * @param {number} value
 * @param {string} unit
 */
export function quantityText(value, unit) {
  if (!Number.isFinite(value)) return UNKNOWN;
  const size = Math.abs(value);
  if (unit !== "ns") return Number.isInteger(value) && size < 10000 ? String(value) : figureText(value);
  if (size < 999.5) return value ? `${Number(value.toPrecision(3))} ns` : "0";
  const step = Math.min(3, Math.floor(Math.log10(size / 0.9995) / 3)), scaled = value / 1000 ** step;
  return `${Math.abs(scaled) < 999.5 ? scaled.toPrecision(3) : scaled.toFixed(0)} ${["ns", "µs", "ms", "s"][step]}`;
}

/**
 * With no unit but a percent sign: headings carry the others.
 * @param {MetricInfo} metric
 * @param {number} value
 */
export function metricText(metric, value) {
  return figureText(value * metric.scale) + (Number.isFinite(value) && metric.unit.startsWith("%") ? "%" : "");
}

/** @param {MetricInfo} metric */
export function metricTitle({ name, unit }) {
  return unit && !unit.startsWith("%") ? `${name} (${unit})` : name;
}

/** @param {number} share */
export function percentText(share) {
  if (!Number.isFinite(share)) return UNKNOWN;
  if (share > 0 && share < 0.0005) return "<0.1%";
  return `${(share * 100).toFixed(share >= 0.9995 ? 0 : 1)}%`;
}

const GROUPED = new Intl.NumberFormat("en-US", { maximumFractionDigits: 6 });

/** @param {number} value */
export function exactText(value) {
  return GROUPED.format(value);
}

/**
 * @param {number} count
 * @param {string} noun
 */
export function countText(count, noun) {
  return `${exactText(count)} ${noun}${count === 1 ? "" : "s"}`;
}
