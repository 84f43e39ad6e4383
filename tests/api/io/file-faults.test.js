// Files that are wrong, on purpose and at random.
import assert from "node:assert/strict";
import { test } from "node:test";
import fc from "fast-check";
import { zipSync } from "fflate";
import { loadGguf, loadNpy, loadNpz, loadSafetensors, saveSafetensors } from "smolder-tensor/io";
import {
  assertRefused,
  expected,
  fixture,
  ggufOf,
  LOADERS,
  loaderOf,
  npyOf,
  safetensorsOf,
  summaries,
  trickle,
} from "../../files/support.js";
import { sample } from "../../support/check.js";
import { FormatError, memory } from "../../support/lib.js";

const text = (value) => Buffer.from(value, "latin1");
const npyHeader = (descr, shape) => `{'descr': '${descr}', 'fortran_order': False, 'shape': ${shape}, }`;
const entry = (shape, offsets, dtype = "U8") => ({ dtype, shape, data_offsets: offsets });

const tiedFile = (tensors, version = 1) =>
  safetensorsOf({ __metadata__: { "smolder.tied": JSON.stringify({ version, tensors }) }, a: entry([1], [0, 1]) }, [1]);

const quantized = saveSafetensors({
  a: sample([3, 8], 1).quantize({ bits: 4, mode: "affine", blockSize: 4 }),
  b: sample([2, 3], 2).quantize({ dim: 0 }),
});

/** With its length known, and unknown. */
async function assertBothRefused(loader, bytes, message) {
  for (const source of [bytes, trickle(bytes, 50)]) await assertRefused(() => loader(source), message);
}

test("a file of another kind is named for what it is", async () => {
  const strangers = [
    [new Uint8Array(), /empty/],
    [text("\n<!DOCTYPE html><title>404</title>"), /HTML/],
    [text('<?xml version="1.0"?><Error>AccessDenied</Error>'), /XML/],
    [text("version https://git-lfs.github.com/spec/v1\noid sha256:4d7a\nsize 12345\n"), /Git LFS pointer/],
    [text("\x80\x02\x8a\x0al\xfc\x9cF\xf9 j\xa8P\x19."), /pickle/],
    [text("\x80\x04\x95\x0a\0\0\0\0\0\0\0}\x94\x8c\x01a\x94K\x01s."), /pickle/],
    [fixture("refused/zipped.pt"), /PyTorch checkpoint.*pickle/],
    [text("\x1f\x8b\x08\0\0\0\0\0\0\x03abc"), /gzip/],
    [text("Entry not found"), /"Entry not found"/],
    [text('{"error": "Access to this model is restricted"}'), /Access to this model/],
  ];
  for (const loader of Object.values(LOADERS))
    for (const [bytes, cause] of strangers) await assertBothRefused(loader, bytes, cause);
  const files = {
    loadSafetensors: "all.safetensors",
    loadGguf: "all.gguf",
    loadNpy: "version1.npy",
    loadNpz: "stored.npz",
  };
  for (const [right, name] of Object.entries(files)) {
    for (const loader of Object.values(LOADERS)) {
      if (loader !== loaderOf(name)) await assertBothRefused(loader, fixture(name), new RegExp(`use ${right}`));
    }
  }
});

test("a type that no tensor has is refused by name", async () => {
  const causes = {
    "objects.npy": /pickle/,
    "complex.npy": /"<c8".*complex/,
    "records.npy": /structured/,
    "rank9.npy": /9 dims/,
    "complex.safetensors": /"a".*C64/,
    "iq2_xs.gguf": /"a" has the type IQ2_XS/,
  };
  for (const [name, cause] of Object.entries(causes))
    await assertBothRefused(loaderOf(name), fixture(`refused/${name}`), cause);
});

test("a header that lies is caught before the heap grows", async () => {
  const { heapBytes } = memory();
  const lies = [
    [loadSafetensors, text("\0\0\0\0\0\x01\0\0{}"), /header claims 1099511627776 bytes/],
    [loadSafetensors, text("\0\0\0\x05\0\0\0\0{}"), /truncated.*the header needs/],
    [loadSafetensors, safetensorsOf({ a: entry([2e9], [0, 2e9]) }, [1]), /truncated.*needs 2000000/],
    [loadSafetensors, safetensorsOf({ a: entry([2 ** 20, 2 ** 20], [0, 2 ** 40]) }), /2\^31/],
    [loadSafetensors, safetensorsOf({ a: entry([0, 2 ** 30, 2 ** 30], [0, 0]) }, [1]), /2\^31/],
    [loadSafetensors, safetensorsOf({ a: entry([2], [0, 2], "F32") }, [1, 2]), /takes 8 bytes.*span 2/],
    [loadSafetensors, safetensorsOf({ a: entry([-1], [0, 1]) }, [1]), /shape \[-1\]/],
    [loadSafetensors, safetensorsOf({ a: entry([2], [0, 2]), b: entry([2], [1, 3]) }, [1, 2, 3]), /"b" overlaps/],
    [loadSafetensors, safetensorsOf({ a: entry([1], [1, 2]) }, [1, 2]), /gap/],
    [loadSafetensors, safetensorsOf({ a: entry([1], [0, 1]) }, [1, 2]), /longer/],
    [loadSafetensors, safetensorsOf({ __metadata__: { a: 1 } }), /object of strings/],
    [loadSafetensors, tiedFile({ b: "c" }), /"b" is tied to tensor "c", which is missing/],
    [loadSafetensors, tiedFile({ a: "a" }), /"a" has the name of another/],
    [loadSafetensors, tiedFile({ b: 1 }), /names to names/],
    [loadSafetensors, tiedFile({ b: "a" }, 2), /version 2/],
    [loadSafetensors, safetensorsOf("{nope"), /not valid JSON/],
    [
      loadSafetensors,
      safetensorsOf(Object.fromEntries(Array.from({ length: 100_001 }, (_, i) => [i, 0]))),
      /100001 tensors/,
    ],
    [loadNpy, npyOf(npyHeader("<f8", "(200000000,)"), [1]), /truncated/],
    [loadNpy, npyOf(npyHeader("|u1", "(1,)"), [1, 2]), /there are more/],
    [loadNpy, npyOf(npyHeader("|u1", "(1,,)"), [1]), /shape/],
    [loadNpy, text("\x93NUMPY\x02\0\xff\xff\xff\xff"), /header claims/],
    [loadNpy, text("\x93NUMPY\x04\0\0\0"), /version 4/],
    [loadNpz, zipSync({ "a.npy": npyOf(npyHeader("<f8", "(200000000,)"), [1]) }), /truncated.*"a"/],
    [loadNpz, zipSync({ "readme.txt": text("hello") }), /"readme.txt" is not a .npy/],
    [loadGguf, ggufOf(1, 0, 0), /version 1/],
    [loadGguf, ggufOf(3, 2n ** 60n, 0n), /tensors, and the limit/],
    [loadGguf, ggufOf(3, 0n, 2n ** 60n), /keys, and the limit/],
    [loadGguf, ggufOf(3, 0n, 1n, 2n ** 40n), /header claims/],
    [loadGguf, ggufOf(3, 0n, 1n, "k", 9, 0, 2n ** 40n), /"k" claims/],
    [loadGguf, ggufOf(3, 0n, 1n, "k", 9, ...Array(99).fill([9, 1n]).flat()), /nested/],
    [loadGguf, ggufOf(3, 0n, 1n, "k", 13), /value type 13/],
    [loadGguf, ggufOf(3, 0n, 1n, "general.alignment", 4, 0), /alignment is 0/],
    [loadGguf, ggufOf(3, 1n, 0n, "a", 2 ** 31), /dims/],
    [loadGguf, ggufOf(3, 1n, 0n, "a", 1, 33n, 2, 0n), /blocks of 32/],
    [loadGguf, ggufOf(3, 1n, 0n, "a", 1, 2n ** 30n, 8, 0n, 0n), /truncated/],
    [loadGguf, ggufOf(3, 2n, 0n, "a", 1, 9n, 0, 0n, "b", 1, 1n, 0, 32n, ...Array(9).fill(0n)), /"b" overlaps/],
    [loadGguf, ggufOf(3, 2n, 0n, "a", 0, 0, 0n, "a", 0, 0, 32n), /twice/],
  ];
  for (const [loader, bytes, cause] of lies) {
    await assertRefused(() => loader(bytes), cause);
    await assertRefused(() => loader(trickle(bytes, 1 << 16)), cause);
  }
  assert.equal(memory().heapBytes, heapBytes);
});

test("a later version of the quantized convention is refused", async () => {
  const later = text(Buffer.from(quantized).toString("latin1").replace('version\\":1', 'version\\":2'));
  await assertRefused(() => loadSafetensors(later), /version 2/);
});

test("a flipped bit in an archive's data fails its checksum", async () => {
  const bytes = fixture("stored.npz");
  bytes[Buffer.from(bytes).indexOf("float64.npy") - 40] ^= 1;
  await assertRefused(() => loadNpz(bytes), /"float32.npy".*checksum/);
});

const NAMES = [
  "all.safetensors",
  "version3.npy",
  "stored.npz",
  "deflated-piped.npz",
  "stored-piped.npz",
  "aligned-1.gguf",
  "all.gguf",
  "low-bits.gguf",
  "float8.safetensors",
];

for (const [name, bytes] of [...NAMES.map((file) => [file, fixture(file)]), ["quantized.safetensors", quantized]]) {
  const loader = loaderOf(name);

  test(`${name} is refused wherever it is cut`, async () => {
    const end = /^(all|low-bits).gguf/.test(name) ? bytes.length - 32 : bytes.length; // Its last bytes may be padding.
    for (let length = end - 1; length > 8; length -= Math.ceil(bytes.length / 30)) {
      await assertBothRefused(loader, bytes.subarray(0, length), /truncated/);
    }
  });

  test(`${name} with random damage loads or gets a FormatError, and leaks nothing`, async () => {
    const places = fc.oneof(fc.nat(bytes.length - 1), fc.nat(Math.min(bytes.length - 1, 1200)));
    const values = fc.oneof(fc.nat(255), fc.constantFrom(0, 1, 0x7f, 0x80, 0xff, ...text("0149-,")));
    const edits = fc.array(fc.noBias(fc.tuple(places, values)), { minLength: 1, maxLength: 3 });
    const before = memory().tensors;
    const property = fc.asyncProperty(edits, fc.boolean(), async (changes, isStreamed) => {
      const damaged = bytes.slice();
      for (const [place, value] of changes) damaged[place] = value;
      const tensors = await loader(isStreamed ? trickle(damaged, 500) : damaged).catch((error) => {
        if (!(error instanceof FormatError)) throw error;
      });
      const got = tensors && summaries(tensors);
      // Only an archive has checksums, and so only there must damage never go unseen.
      if (got && name.endsWith(".npz")) assert.deepEqual(got, expected().loaded[name]);
      assert.equal(memory().tensors, before);
    });
    await fc.assert(property, { seed: 1, numRuns: Number(process.env.SMOLDER_FUZZ_RUNS ?? 100) });
  });
}
