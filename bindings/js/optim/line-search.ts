// A step length that meets the strong Wolfe conditions: first widen until a minimum is bracketed, then
// narrow the bracket, both by cubic fits. The constants and safeguards are PyTorch's.

/** The loss and its slope at a distance `t` along the direction. */
export interface Probe {
  t: number;
  loss: number;
  slope: number;
}

const ENOUGH_DECREASE = 1e-4;
const ENOUGH_FLATTENING = 0.9;

/** Where, from `least` to `most`, the cubic through two probes is lowest. */
function cubicMinimum(a: Probe, b: Probe, least = Math.min(a.t, b.t), most = Math.max(a.t, b.t)): number {
  const [left, right] = a.t <= b.t ? [a, b] : [b, a];
  const d1 = left.slope + right.slope - (3 * (left.loss - right.loss)) / (left.t - right.t);
  const root = Math.sqrt(d1 ** 2 - left.slope * right.slope);
  const t = right.t - ((right.t - left.t) * (right.slope + root - d1)) / (right.slope - left.slope + 2 * root);
  return Number.isNaN(t) ? (least + most) / 2 : Math.min(Math.max(t, least), most);
}

/** Tries `t` first, then at most `mostTries` more. It gives up on a bracket that is narrower than `leastWidth`. */
export function strongWolfe<Found extends Probe>(
  probe: (t: number) => Found,
  start: Found,
  t: number,
  mostTries: number,
  leastWidth: number,
): Found {
  const isTooHigh = ({ t, loss }: Probe) => !(loss <= start.loss + ENOUGH_DECREASE * t * start.slope);
  const isFlat = ({ slope }: Probe) => Math.abs(slope) <= -ENOUGH_FLATTENING * start.slope;

  let tries = 0;
  let [previous, latest] = [start, probe(t)];
  for (; tries < mostTries; tries++) {
    if (isTooHigh(latest) || (tries > 1 && latest.loss >= previous.loss)) break;
    if (isFlat(latest)) return latest;
    if (latest.slope >= 0) break;
    const further = cubicMinimum(previous, latest, latest.t + 0.01 * (latest.t - previous.t), 10 * latest.t);
    [previous, latest] = [latest, probe(further)];
  }
  if (tries >= mostTries) previous = start;

  let [low, high] = latest.loss < previous.loss ? [latest, previous] : [previous, latest];
  let wasNearEnd = false;
  for (; tries < mostTries && Math.abs(high.t - low.t) >= leastWidth; tries++) {
    const [least, most] = [Math.min(low.t, high.t), Math.max(low.t, high.t)];
    const margin = 0.1 * (most - least);
    let guess = cubicMinimum(low, high);
    // A guess on an end, or near one twice running, would hardly narrow the bracket.
    const gap = Math.min(most - guess, guess - least);
    const isMoved: boolean = gap < margin && (wasNearEnd || gap <= 0);
    if (isMoved) guess = most - guess < guess - least ? most - margin : least + margin;
    wasNearEnd = gap < margin && !isMoved;

    const found = probe(guess);
    if (isTooHigh(found) || found.loss >= low.loss) {
      [low, high] = found.loss < low.loss ? [found, low] : [low, found];
      continue;
    }
    if (isFlat(found)) return found;
    if (found.slope * (high.t - low.t) >= 0) high = low;
    low = found;
  }
  return low;
}
