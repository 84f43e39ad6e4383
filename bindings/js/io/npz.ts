// NumPy's .npz: a zip archive of .npy files.
import { zipSync } from "fflate";
import { flag, type Options, options } from "../core/arguments.js";
import { entry } from "../core/entry.js";
import { ArgumentError } from "../core/errors.js";
import type { Tensor } from "../core/tensor.js";
import { refuse } from "../core/wasm.js";
import { entriesOf, type NamedTensors, tensorNamed } from "./elements.js";
import { loader } from "./load.js";
import { encodeNpy, readNpy } from "./npy.js";
import { malformed, PICKLE, quote } from "./refusal.js";
import { forEachMember } from "./zip.js";

/** Of a zip archive without the 64-bit extension, which fflate does not write. */
const MOST_MEMBERS = 0xffff;
const MOST_BYTES = 2 ** 32 - 2 ** 26;
const MOST_NAME_LENGTH = 16_000;

/** Folders, and the notes that macOS adds when it makes an archive. */
const isClutter = (path: string): boolean => /\/$|^__MACOSX\//.test(path);

/**
 * Reads the arrays that `numpy.savez` or `numpy.savez_compressed` wrote.
 *
 * @example
 * ```ts
 * const { x, y } = await loadNpz(saveNpz({ x: tensor([1, 2]), y: tensor(3) }));
 * x.add(y).toArray(); // [4, 5]
 * ```
 */
export const loadNpz = loader("loadNpz", async (load, reader, stream): Promise<NamedTensors> => {
  const tensors = new Map<string, Tensor>();
  await forEachMember(reader, stream, async (path, content) => {
    if (isClutter(path)) return;
    if (path.endsWith(".pkl")) malformed(`not a .npz archive: it is a PyTorch checkpoint, which holds ${PICKLE}`);
    if (!path.endsWith(".npy")) malformed(`not a .npz archive: its member ${quote(path)} is not a .npy file`);
    const name = path.slice(0, -".npy".length);
    tensors.get(name)?.dispose(); // As in NumPy, the last of a name counts.
    tensors.set(name, await readNpy(load, content, tensorNamed(name)));
  });
  return Object.fromEntries(tensors);
});

/**
 * The bytes of a .npz archive, deflated if `compress` is set. It takes the dtypes that `saveNpy` does.
 *
 * @example
 * ```ts
 * saveNpz({ mask: zeros([100, 100]) }, { compress: true }).length < 1000; // true
 * ```
 */
export const saveNpz = entry(
  "saveNpz",
  (tensors: NamedTensors, settings?: Options<{ compress: boolean }>): Uint8Array<ArrayBuffer> => {
    const level = flag(options(settings, ["compress"]).compress, "compress") ? 6 : 0;
    const entries = entriesOf(tensors);
    if (entries.length > MOST_MEMBERS || entries.reduce((sum, [, tensor]) => sum + tensor.nbytes, 0) > MOST_BYTES) {
      refuse(ArgumentError, `an archive takes at most ${MOST_MEMBERS} tensors and 4 GB; use saveSafetensors`);
    }
    const members = entries.map(([name, tensor]) => {
      if (name.length > MOST_NAME_LENGTH || name.includes("\0")) {
        refuse(
          ArgumentError,
          `${quote(name)} cannot name a member: it has a NUL, or over ${MOST_NAME_LENGTH} characters`,
        );
      }
      return [`${name}.npy`, encodeNpy(tensor)];
    });
    // A fixed date makes equal tensors give equal files.
    return zipSync(Object.fromEntries(members), { level, mtime: new Date(1980, 0, 1) }) as Uint8Array<ArrayBuffer>;
  },
);
