// Places a metric's values on the colour ramp. src/export/flame/colors.c does the same for the SVG.

/** Frames narrower than this share have no say in the scale's ends. */
export const SCALE_MIN_SHARE = 0.01;
/** The ends are at least this far from the middle, so that noise is not blown up into strong colour. */
const MIN_REACH = 0.25;

export class ColorScale {
  /**
   * @param {number} middle the value for everything shown
   * @param {number[]} values those that the scale must reach
   * @param {number} better 1 if high values get the cool end
   */
  constructor(middle, values, better) {
    this.middle = Number.isFinite(middle) ? middle : 0;
    const reach = Math.abs(this.middle) * MIN_REACH;
    this.low = values.reduce((a, b) => Math.min(a, b), this.middle - reach);
    this.high = values.reduce((a, b) => Math.max(a, b), this.middle + reach);
    this.direction = better > 0 ? -1 : 1;
  }

  /**
   * From -1 (cool) to 1 (warm). Above the middle it is logarithmic, as rates have long tails.
   * @param {number} value
   */
  tone(value) {
    const { low, middle, high } = this;
    let place = 0;
    if (value < middle) place = (value - middle) / (middle - low);
    else if (value > middle && middle > 0) place = Math.log(value / middle) / Math.log(high / middle);
    else if (value > middle) place = (value - middle) / (high - middle);
    return Math.max(-1, Math.min(1, place)) * this.direction;
  }

  /** The values at five even steps from the cool end to the warm end. */
  ticks() {
    const { low, middle, high } = this;
    const ticks = [low, (low + middle) / 2, middle, middle > 0 ? Math.sqrt(middle * high) : (middle + high) / 2, high];
    return this.direction > 0 ? ticks : ticks.reverse();
  }
}
