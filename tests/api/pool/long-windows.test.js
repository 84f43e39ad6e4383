import { test } from "node:test";
import fc from "fast-check";
import { assertClose, property, sample } from "../../support/check.js";
import { grad } from "../../support/lib.js";

test("windows that overlap a great deal pool as each window does alone", () => {
  const sizes = [fc.integer({ min: 290, max: 400 }), fc.integer({ min: 1, max: 3 }), fc.nat(100), fc.nat(500)];
  property(
    sizes,
    (kernel, stride, padding, extra) => {
      const x = sample([1, 2, 3, 700 + extra], kernel);
      const options = { stride: [1, stride], padding: [0, padding] };
      const windowsOf = (t, value) =>
        t
          .pad([[padding, padding]], { value })
          .unfold(3, kernel, stride)
          .unfold(2, 2, 1);
      const means = (t) => t.avgPool2d([2, kernel], options);
      const naiveMeans = (t) => windowsOf(t, 0).mean([-1, -2]);
      const holed = x.sliceAssign(NaN, 0, 0, 0, 5).sliceAssign(Infinity, 0, 1, 2, -7);
      assertClose(holed.maxPool2d([2, kernel], options), windowsOf(holed, -Infinity).max([-1, -2]));
      assertClose(means(holed), naiveMeans(holed), 1e-6);
      assertClose(...[means, naiveMeans].map((f) => grad((t) => f(t).square().sum())(x)), 1e-5);
    },
    6,
  );
});
