import { arange, linspace, rand, randn, stack, type Tensor } from "smolder-tensor";

const COUNT = 360;

const polar = (radius: Tensor, angle: Tensor): Tensor => stack([radius.mul(angle.cos()), radius.mul(angle.sin())], 1);
const jitter = (points: Tensor, std: number): Tensor => points.add(randn(points.shape, { std }));
const takingTurns = (classes: number): Tensor => arange(0, COUNT).remainder(classes);

/** Points in the square from -1 to 1, each of up to three classes. */
export const DATASETS = {
  spirals() {
    const [labels, radius] = [takingTurns(3), linspace(0.08, 0.92, COUNT)];
    return { points: jitter(polar(radius, radius.mul(6.5).add(labels.mul((2 * Math.PI) / 3))), 0.025), labels };
  },
  rings() {
    const labels = takingTurns(3);
    return { points: jitter(polar(labels.mul(0.33).add(0.17), rand([COUNT], { high: 2 * Math.PI })), 0.04), labels };
  },
  moons() {
    const labels = takingTurns(2);
    const side = labels.mul(2).sub(1);
    const arcs = polar(side.mul(0.55), rand([COUNT], { high: Math.PI }));
    return { points: jitter(arcs.sub(stack([side.mul(0.28), side.mul(0.13)], 1)), 0.06), labels };
  },
  checkers() {
    const points = rand([COUNT, 2], { low: -0.95, high: 0.95 });
    return { points, labels: points.mul(2).floor().sum(1).remainder(2).cast("int32") };
  },
};
