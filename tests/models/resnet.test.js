import assert from "node:assert/strict";
import { test } from "node:test";
import sharp from "sharp";
import { modelFiles } from "../../examples/hub.ts";
import { RESNET_REPO, ResNet } from "../../examples/models/resnet.ts";
import { readPhoto } from "../../examples/photo.ts";
import { tensor } from "../support/lib.js";
import { expectedOf, unpack } from "./support.js";

/** Coloured rings, as generate.py draws them. */
const pixels = Uint8Array.from({ length: 224 * 224 * 3 }, (_, i) => {
  const [y, x, channel] = [Math.floor(i / (224 * 3)), Math.floor(i / 3) % 224, i % 3];
  return Math.floor((x - 90) ** 2 / (9 + channel)) + Math.floor((y - 120) ** 2 / 14) + 40 * channel;
});

test("ResNet-18's logits are within 1e-3 of PyTorch's", async (t) => {
  const model = await ResNet.load(modelFiles(RESNET_REPO));
  const want = unpack(expectedOf("resnet").logits);
  const image = tensor(pixels, { shape: [224, 224, 3] });
  // Later calls use kept forms of the weights.
  for (let call = 0; call < 3; call++) {
    const logits = model.forward(model.prepare(image)).data();
    const error = Math.max(...want.map((value, i) => Math.abs(value - logits[i])));
    t.diagnostic(`largest error ${error}`);
    assert.ok(error < 1e-3, `error ${error}`);
  }
  assert.equal(model.classify(image)[0].index, want.indexOf(Math.max(...want)));
});

test("photos of any kind become upright RGB squares", async () => {
  const sizes = { resizeTo: 235, cropTo: 224 };
  const halves = Uint8Array.from({ length: 40 * 20 }, (_, i) => (i % 40 < 20 ? 0 : 255));
  const source = () => sharp(halves, { raw: { width: 40, height: 20, channels: 1 } });
  const corners = async (image) => {
    const photo = await readPhoto(await image.toBuffer(), sizes);
    assert.deepEqual([photo.dtype, photo.shape], ["uint8", [224, 224, 3]]);
    return photo.slice([0, null, 223], [0, null, 223], 0).gt(127).flatten().toArray();
  };
  assert.deepEqual(await corners(source().toColourspace("b-w").png()), [false, true, false, true]);
  assert.deepEqual(await corners(source().toColourspace("rgb16").png()), [false, true, false, true]);
  assert.deepEqual(await corners(source().ensureAlpha(0).png()), [true, true, true, true]);
  assert.deepEqual(await corners(source().withMetadata({ orientation: 6 }).jpeg()), [false, false, true, true]);
});
