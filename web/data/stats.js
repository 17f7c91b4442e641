// The distributions that intervals need, as in src/base/stats.c.

/** @param {number} x */
function logGamma(x) {
  let product = 1;
  for (; x < 15; x++) product *= x;
  const r = 1 / (x * x); // Stirling's series (DLMF 5.11.1)
  const series = (1 / 12 - r * (1 / 360 - r * (1 / 1260 - r / 1680))) / x;
  return (x - 0.5) * Math.log(x) - x + Math.log(2 * Math.PI) / 2 + series - Math.log(product);
}

/**
 * The regularized incomplete beta function, by its continued fraction (DLMF 8.17.22), for x below the mean.
 * @param {number} a
 * @param {number} b
 * @param {number} x
 */
function betaLowerTail(a, b, x) {
  let fraction = 1, c = 1, d = 0;
  for (let step = 1; step < 1000; step++) {
    const m = Math.floor(step / 2);
    const term = step % 2 ? -(a + m) * (a + b + m) * x / ((a + 2 * m) * (a + 2 * m + 1))
      : m * (b - m) * x / ((a + 2 * m - 1) * (a + 2 * m));
    d = 1 / (1 + term * d);
    c = 1 + term / c;
    fraction *= c * d;
    if (Math.abs(c * d - 1) < 1e-15) break;
  }
  return Math.exp(a * Math.log(x) + b * Math.log1p(-x) + logGamma(a + b) - logGamma(a) - logGamma(b)) / (a * fraction);
}

/**
 * Bisects an increasing function of a positive argument.
 * @param {(x: number) => number} cdf
 * @param {number} probability
 * @param {number} high a first guess
 */
function invert(cdf, probability, high) {
  let low = 0;
  for (let i = 0; i < 200 && cdf(high) < probability; i++) high *= 2;
  for (let i = 0; i < 200 && high - low > high * 1e-12; i++) {
    const middle = (low + high) / 2;
    if (cdf(middle) < probability) low = middle;
    else high = middle;
  }
  return (low + high) / 2;
}

/**
 * @param {number} probability from 0.5 up
 * @param {number} freedom
 */
export function studentQuantile(probability, freedom) {
  const a = freedom / 2;
  return invert(t => {
    const x = freedom / (freedom + t * t);
    return 1 - (x < (a + 1) / (a + 2.5) ? betaLowerTail(a, 0.5, x) : 1 - betaLowerTail(0.5, a, 1 - x)) / 2;
  }, probability, 2);
}

/**
 * @param {number} probability
 * @param {number} shape
 */
export function gammaQuantile(probability, shape) {
  return invert(x => {
    let term = Math.exp(shape * Math.log(x) - x - logGamma(shape + 1)), sum = term;
    for (let n = 1; n < 100000 && term > sum * 1e-16; n++) {
      term *= x / (shape + n);
      sum += term;
    }
    return sum;
  }, probability, shape);
}
