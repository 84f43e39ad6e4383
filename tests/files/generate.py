"""Writes fixtures/ with each format's own library, and has those libraries read what we save.

    pip install numpy torch safetensors gguf && npm run build && python tests/files/generate.py

expected.json holds, for each file, what its library reads from it, and the digests of our own files that
the libraries were shown to read.
"""

import hashlib
import io
import json
import shutil
import subprocess
import tempfile
from pathlib import Path

import gguf
import numpy as np
import safetensors.torch
import torch

HERE = Path(__file__).parent
FIXTURES = HERE / "fixtures"
RNG = np.random.default_rng(0)
NUMPY_DTYPES = "bool uint8 int8 uint16 int16 uint32 int32 uint64 int64 float16 float32 float64".split()
NAMES = ["__proto__", "constructor", "then", "0", "a/b.c", "naïve 名前 🙂", 'say "hi"\\', ""]
Type = gguf.GGMLQuantizationType


def digest(data):
    return hashlib.sha256(data).hexdigest()[:16]


def summary(array, dtype=None):
    """The dtype, the shape, and a digest of the bytes that `data()` should give."""
    if isinstance(array, torch.Tensor):
        dtype = str(array.dtype).removeprefix("torch.")
        if dtype.startswith("float8"):
            dtype, array = "bfloat16", array.float().where(~array.float().isnan(), torch.nan)
        array = (array.float() if dtype == "bfloat16" else array).numpy()
    dtype = dtype or array.dtype.name
    values = array.astype("float32" if dtype == "float16" else array.dtype.name)
    return f"{dtype} {list(array.shape)} {digest(values.tobytes())}"


def sample(dtype, shape=(2, 3, 5)):
    if dtype == "bool":
        return RNG.random(shape) < 0.5
    if "int" in dtype:
        limits = np.iinfo(dtype)
        return RNG.integers(limits.min, limits.max, shape, dtype, endpoint=True)
    values = RNG.normal(size=shape).astype(dtype)
    if values.size > 4:
        values.flat[:4] = [np.inf, -np.inf, -0.0, np.finfo(dtype).smallest_subnormal]
    return values


def assorted():
    arrays = {dtype: sample(dtype) for dtype in NUMPY_DTYPES}
    arrays |= {name: sample("int8", (1,)) for name in NAMES}
    return arrays | {"scalar": np.array(2.5), "empty": np.zeros((0, 3), "int32"), "rank8": sample("int16", (1, 2) * 4)}


class Pipe(io.RawIOBase):
    """A stream that cannot seek, which makes zipfile put each member's size after its data."""

    def __init__(self):
        self.data = bytearray()

    def write(self, data):
        self.data += data
        return len(data)

    def read(self, size=-1):
        raise OSError


def write_numpy():
    for version in (1, 2, 3):
        with open(FIXTURES / f"version{version}.npy", "wb") as file:
            np.lib.format.write_array(file, sample("float32"), (version, 0))
    np.save(FIXTURES / "fortran-big-endian.npy", np.asfortranarray(sample("float64").astype(">f8")))
    with open(FIXTURES / "two-arrays.npy", "wb") as file:
        np.save(file, sample("int16"))
        np.save(file, sample("uint8"))
    arrays = assorted() | {"fortran": np.asfortranarray(sample("int32")), "bytes as bool": np.array([0, 1, 2, 255], "u1").view(bool)}
    arrays |= {f"big {dtype}": sample(dtype).astype(np.dtype(dtype).newbyteorder(">")) for dtype in NUMPY_DTYPES[3:]}
    np.savez(FIXTURES / "stored.npz", **arrays)
    np.savez_compressed(FIXTURES / "deflated.npz", **arrays, long=np.arange(300_000, dtype="int32") // 5000)
    np.savez(FIXTURES / "nothing.npz")
    for name, save in (("stored", np.savez), ("deflated", np.savez_compressed)):
        save(pipe := Pipe(), sample("float32"), b=sample("int64"))
        (FIXTURES / f"{name}-piped.npz").write_bytes(pipe.data)
        # Deflate stores noise as it is, so zip's own signatures show in both archives.
        noise = np.random.default_rng(1).integers(0, 256, 40_000, "uint8")
        signatures = b"PK\7\x08PK\3\4PK\1\2PK\5\6"
        noise[30_000 : 30_000 + len(signatures)] = list(signatures)
        save(pipe := Pipe(), noise=noise, after=np.arange(3))
        assert signatures in pipe.data
        (FIXTURES / f"{name}-signatures.npz").write_bytes(pipe.data)


def write_safetensors():
    tensors = {name: torch.from_numpy(array) for name, array in assorted().items()}
    tensors["bfloat16"] = torch.from_numpy(sample("float32")).bfloat16()
    safetensors.torch.save_file(tensors, FIXTURES / "all.safetensors", {"format": "pt", "note": "é"})
    safetensors.torch.save_file({}, FIXTURES / "nothing.safetensors")
    codes = torch.arange(259).to(torch.uint8)
    kinds = [f"float8_{kind}" for kind in "e4m3fn e4m3fnuz e5m2 e5m2fnuz e8m0fnu".split()]
    floats = {kind: codes.clone().view(getattr(torch, kind)).reshape(7, 37) for kind in kinds}
    safetensors.torch.save_file(floats, FIXTURES / "float8.safetensors")
    shards = {"shard 1#.safetensors": ["float32", "__proto__"], "shard-2.safetensors": ["int64", "bfloat16"]}
    for file, names in shards.items():
        safetensors.torch.save_file({name: tensors[name] for name in names}, FIXTURES / file, {"format": "pt"})
    places = {name: file for file, names in shards.items() for name in names}
    index = {"metadata": {"total_size": sum(tensors[name].nbytes for name in places)}, "weight_map": places}
    (FIXTURES / "sharded.index.json").write_text(json.dumps(index, indent=2) + "\n")
    # The browser tests' server cannot serve a name with a #.
    partial = {"weight_map": {"int64": "shard-2.safetensors"}}
    (FIXTURES / "partial.index.json").write_text(json.dumps(partial, indent=2) + "\n")


# The bytes of a block that hold its float16 scales.
SCALE_BYTES = {Type.Q2_K: slice(-4, None)} | dict.fromkeys((Type.Q3_K, Type.Q6_K, Type.TQ2_0), slice(-2, None))


def random_blocks(kind, rows=3):
    """The library cannot quantize to most types, but any bytes with finite scales are valid blocks."""
    blocks = RNG.integers(0, 256, (2 * rows, gguf.GGML_QUANT_SIZES[kind][1]), "uint8")
    scales = SCALE_BYTES.get(kind, slice(0, 4))
    blocks[:, scales] = RNG.normal(0, 0.01, (2 * rows, blocks[0, scales].size // 2)).astype("float16").view("uint8")
    return blocks.reshape(rows, -1)


def write_gguf(name, tensors, alignment=None, **options):
    writer = gguf.GGUFWriter(FIXTURES / name, "test", **options)
    if alignment:
        writer.add_custom_alignment(alignment)
    for kind, value in dict(uint8=255, int8=-128, uint16=65535, int16=-2, uint32=2**32 - 1, int32=-3).items():
        getattr(writer, f"add_{kind}")(kind, value)
    for kind, value in dict(uint64=2**64 - 1, int64=-4, float32=0.5, float64=0.1, bool=True, string="é").items():
        getattr(writer, f"add_{kind}")(kind, value)
    writer.add_array("strings", ["\ufeffa", "", "🙂"])
    writer.add_array("__proto__", [[1, 2], [3]])
    for tensor_name, (array, kind) in tensors.items():
        writer.add_tensor(tensor_name, array, raw_dtype=kind)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


def write_ggufs():
    plain = {dtype: (sample(dtype), None) for dtype in "float32 float16 float64 int8 int16 int32 int64".split()}
    plain |= {name: (sample("int8", (3,)), None) for name in NAMES}
    blocks = {}
    for kind in (Type.BF16, Type.Q8_0, Type.Q4_0, Type.Q4_1, Type.Q5_0, Type.Q5_1):
        blocks[kind.name] = (gguf.quantize(RNG.normal(size=(2, 3, 96)).astype("float32"), kind), kind)
    blocks |= {kind.name: (random_blocks(kind), kind) for kind in (Type.Q4_K, Type.Q5_K, Type.Q6_K)}
    write_gguf("all.gguf", plain | blocks)
    write_gguf("aligned-1.gguf", plain | {"Q8_0": blocks["Q8_0"]}, alignment=1)
    write_gguf("aligned-256.gguf", dict(list(plain.items())[:3]), alignment=256)
    write_gguf("big-endian.gguf", plain, endianess=gguf.GGUFEndian.BIG)
    write_gguf("nothing.gguf", {})
    low = {kind.name: (random_blocks(kind, 9), kind) for kind in (Type.Q2_K, Type.Q3_K, Type.IQ4_NL, Type.IQ4_XS, Type.TQ2_0)}
    exponents = random_blocks(Type.MXFP4, 9)
    exponents[:, 0::17] = RNG.integers(120, 130, (9, 2))
    extremes = RNG.integers(0, 256, (5, 17), "uint8")
    extremes[:, 0] = [0, 1, 2, 127, 251]
    write_gguf("low-bits.gguf", low | {"MXFP4": (exponents, Type.MXFP4), "extremes": (extremes, Type.MXFP4)})
    (FIXTURES / "split").mkdir()
    parts = {"float32": plain["float32"], "Q4_0": blocks["Q4_0"], "int8": plain["int8"]}
    write_gguf("split/a b+c%.gguf", parts, split_max_tensors=2, small_first_shard=True)


def write_refused():
    (FIXTURES / "refused").mkdir()
    np.save(FIXTURES / "refused/objects.npy", np.array([{}], object))
    np.save(FIXTURES / "refused/complex.npy", np.zeros(1, "complex64"))
    np.save(FIXTURES / "refused/records.npy", np.zeros(1, [("a", "i4"), ("shape", "f4")]))
    np.save(FIXTURES / "refused/rank9.npy", np.zeros((1,) * 9))
    torch.save({"a": torch.zeros(1)}, FIXTURES / "refused/zipped.pt")
    safetensors.torch.save_file({"a": torch.zeros(1, dtype=torch.complex64)}, FIXTURES / "refused/complex.safetensors")
    write_gguf("refused/iq2_xs.gguf", {"a": (np.zeros((1, 74), "uint8"), Type.IQ2_XS)})


def gguf_summary(tensor):
    kind = tensor.tensor_type
    if tensor.data.dtype != np.uint8:
        return summary(tensor.data)
    values = gguf.dequantize(tensor.data, kind)
    # Adding zero drops the sign of a zero, which a block of integers does not keep.
    return summary(values, "bfloat16") if kind == Type.BF16 else summary(values + 0, "quantized")


def read(path):
    if path.suffix == ".npy":
        return {"": summary(np.load(path))}
    if path.suffix == ".npz":
        return {name: summary(array + False if array.dtype == bool else array) for name, array in np.load(path).items()}
    if path.suffix == ".gguf":
        return {tensor.name: gguf_summary(tensor) for tensor in gguf.GGUFReader(path).tensors}
    if path.suffix == ".json":
        return {name: read(FIXTURES / file)[name] for name, file in json.loads(path.read_text())["weight_map"].items()}
    return {name: summary(tensor) for name, tensor in safetensors.torch.load_file(path).items()}


def dequantize(entry, parts):
    shape, codes = entry["shape"], parts["codes"]
    if entry["bits"] == 4:
        nibbles = np.stack([codes << 4, codes], -1).view("int8") >> 4
        codes = nibbles.reshape(-1)[: int(np.prod(shape))].reshape(shape)

    def spread(table):
        if "dim" not in entry:
            return table
        dim = entry["dim"]
        if "blockSize" not in entry:
            return table.reshape([-1 if other == dim else 1 for other in range(len(shape))])
        return table.take(np.arange(shape[dim]) // entry["blockSize"], dim)

    codes, scales = codes.astype("float32"), spread(parts["scales"])
    if entry["mode"] == "offset":
        return (codes + 2 ** (entry["bits"] - 1)) * scales + spread(parts["offsets"])
    return (codes - spread(parts["zeroPoints"]).astype("float32") if entry["mode"] == "affine" else codes) * scales


def check_quantized(path):
    """Decodes the convention of docs/files.md with NumPy alone."""
    with safetensors.safe_open(path, "numpy") as file:
        described = json.loads(file.metadata()["smolder.quantized"])
        assert described["version"] == 1
        for name, entry in described["tensors"].items():
            parts = {part: file.get_tensor(stored) for part, stored in entry["parts"].items()}
            assert np.array_equal(dequantize(entry, parts), file.get_tensor(f"{name} as floats")), name


def check_saved():
    """The digests of files that we save, once their libraries have read the right values from them."""
    with tempfile.TemporaryDirectory() as folder:
        subprocess.run(["node", HERE / "saved.js", folder], check=True)
        folder = Path(folder)
        everything, arrays = read(FIXTURES / "all.safetensors"), read(FIXTURES / "stored.npz")
        assert read(folder / "all.safetensors") == everything
        assert safetensors.safe_open(folder / "all.safetensors", "pt").metadata() == {"note": "é"}
        assert read(folder / "nothing.safetensors") == {}
        assert read(folder / "stored.npz") == read(folder / "deflated.npz") == arrays
        for name in ("fortran", "scalar", "empty"):
            assert read(folder / f"{name}.npy") == {"": arrays[name]}
        check_quantized(folder / "quantized.safetensors")
        assert read(folder / "tied.safetensors") == {"embedding": everything["float32"]}
        ties = json.loads(safetensors.safe_open(folder / "tied.safetensors", "pt").metadata()["smolder.tied"])
        assert ties == {"version": 1, "tensors": {"head": "embedding"}}
        return {path.name: digest(path.read_bytes()) for path in sorted(folder.iterdir())}


for path in FIXTURES.iterdir():
    if path.name != "released":  # See released.js.
        shutil.rmtree(path) if path.is_dir() else path.unlink()
write_numpy()
write_safetensors()
write_ggufs()
write_refused()
loaded = {path.name: read(path) for path in sorted(FIXTURES.iterdir()) if path.is_file()}
split = {name: text for path in sorted((FIXTURES / "split").iterdir()) for name, text in read(path).items()}
expected = {"loaded": loaded, "split": split, "saved": check_saved()}
(HERE / "expected.json").write_text(json.dumps(expected, indent=2, ensure_ascii=False) + "\n")
