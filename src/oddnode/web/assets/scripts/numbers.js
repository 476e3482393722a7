// Arithmetic for totals and axes.

export const sum = (values) => values.reduce((total, value) => total + value, 0);
export const extent = (values) =>
  values.reduce(([low, high], x) => [Math.min(low, x), Math.max(high, x)], [Infinity, -Infinity]);
export const clamp = (value, most) => Math.max(-most, Math.min(most, value));
export const linear = (low, high, from, to) => (value) => from + ((value - low) / (high - low)) * (to - from);

export function multiples(low, high, step) {
  const first = Math.ceil(low / step - 1e-3);
  const length = Math.floor(high / step + 1e-9) - first + 1;
  return Array.from({ length }, (_, at) => (first + at) * step + 0);
}

export function roundTicks(low, high, most) {
  const least = (high - low) / most;
  const unit = 10 ** Math.floor(Math.log10(least));
  return multiples(low, high, unit * [1, 2, 5, 10].find((factor) => factor * unit >= least * 0.999));
}
