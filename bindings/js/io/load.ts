// One call of a loader: its progress, its signal, and the tensors to free if it fails.
import { expected, type Options, options } from "../core/arguments.js";
import { during, entry } from "../core/entry.js";
import { FormatError, TensorError } from "../core/errors.js";
import { expectWait } from "../core/residency.js";
import { slotOf, type Tensor } from "../core/tensor.js";
import { core } from "../core/wasm.js";
import { Reader } from "./reader.js";
import { malformed, messageOf } from "./refusal.js";
import { type RequestHeaders, Requests } from "./request.js";
import { labelOf, open, type Source, type Stream } from "./source.js";

/** How many bytes have been read, and how many there are, if that is known. */
export interface Progress {
  loaded: number;
  total: number | undefined;
}

/** What every loader takes. */
export type LoadOptions = Options<LoadSettings>;

export interface LoadSettings {
  /** Sent with each request to the source's origin, and to no other. */
  headers: RequestHeaders;
  /** Called as bytes arrive. On the last call, `loaded` equals `total`. */
  onProgress: (progress: Progress) => void;
  /** Stops the load, which then rejects with the signal's reason. */
  signal: AbortSignal;
}

export class Load {
  private loaded = 0;
  private total: number | undefined;
  private estimate = 0;
  private readonly made: Tensor[] = [];

  constructor(
    readonly name: string,
    private readonly requests: Requests,
    private readonly signal?: AbortSignal,
    private readonly onProgress?: (progress: Progress) => void,
  ) {}

  /** Runs `body` as a public call. */
  run<Result>(body: () => Result): Result {
    return during(this.name, body);
  }

  /** Makes a tensor that is freed if the load fails. */
  make(body: () => Tensor): Tensor {
    const tensor = this.run(body);
    expectWait(slotOf(tensor), this.total ?? this.estimate);
    this.made.push(tensor);
    return tensor;
  }

  /** Says how many more bytes there will be, if a header tells, or else about how many. */
  expectMore(bytes: number | undefined, estimate = 0): void {
    this.estimate = this.loaded + estimate;
    this.total = bytes === undefined ? undefined : this.loaded + bytes;
  }

  /** Opens a source for `parse`, and names it in any FormatError. */
  async read<Result>(source: Source, parse: (reader: Reader, stream: Stream) => Promise<Result>): Promise<Result> {
    const isFirst = this.loaded === 0;
    let stream: Stream | undefined;
    const close = () => stream?.close();
    this.signal?.addEventListener("abort", close);
    try {
      const opened = await this.transfer("cannot be read", async () => {
        stream = await open(source, this.requests);
        return stream;
      });
      if (isFirst) this.expectMore(opened.size);
      const { size, isSizeCertain } = opened;
      return await parse(new Reader(() => this.next(opened), isSizeCertain ? size : undefined, size), opened);
    } catch (error) {
      if (!(error instanceof FormatError) || error === this.signal?.reason) throw error;
      const parts = [isFirst && this.name, labelOf(source), error.message];
      return malformed(parts.filter(Boolean).join(": "), error.cause);
    } finally {
      this.signal?.removeEventListener("abort", close);
      await close();
    }
  }

  /** One step of input, whose failure is the file's. */
  private async transfer<Result>(failure: string, step: () => Promise<Result>): Promise<Result> {
    this.signal?.throwIfAborted();
    return step()
      .catch((error) => {
        if (error instanceof TensorError) throw error;
        const detail = error?.cause ? ` (${messageOf(error.cause)})` : "";
        return malformed(`${failure}: ${messageOf(error)}${detail}`, error);
      })
      .finally(() => this.signal?.throwIfAborted());
  }

  private async next(stream: Stream): Promise<Uint8Array | undefined> {
    const chunk = await this.transfer(
      this.loaded > 0 ? `truncated after ${this.loaded} bytes` : "cannot be read",
      stream.next,
    );
    if (!chunk) return undefined;
    this.loaded += chunk.length;
    if (this.total === stream.size && this.loaded > (this.total ?? 0)) this.total = undefined; // It was stated wrongly.
    this.onProgress?.({ loaded: this.loaded, total: this.total && Math.max(this.total, this.loaded) });
    return chunk;
  }

  async complete<Result>(body: () => Promise<Result>): Promise<Result> {
    try {
      const value = await body();
      if (this.total !== this.loaded) this.onProgress?.({ loaded: this.loaded, total: this.loaded });
      this.signal?.throwIfAborted();
      const bytes = this.made.reduce((sum, tensor) => sum + (tensor.isDisposed ? 0 : tensor.nbytes), 0);
      for (const tensor of this.made) expectWait(slotOf(tensor), bytes);
      return value;
    } catch (error) {
      for (const tensor of this.made) tensor.dispose();
      throw error;
    }
  }
}

/** Makes a public loader. `own` names its options beyond those of every loader, which `parse` must check. */
export function loader<Result, Own extends object = object>(
  name: string,
  parse: (load: Load, reader: Reader, stream: Stream, settings: Partial<Own>) => Promise<Result>,
  own: readonly (keyof Own & string)[] = [],
): (source: Source, settings?: Options<LoadSettings & Own>) => Promise<Result> {
  const start = entry(name, (_source: Source, settings?: Options<LoadSettings & Own>) => {
    const given = options(settings as LoadSettings & Own, [...own, "headers", "onProgress", "signal"]);
    const { headers, onProgress, signal }: Partial<LoadSettings> = given;
    if (onProgress != null && typeof onProgress !== "function") expected("onProgress", "a function", onProgress);
    if (signal != null && !signal.throwIfAborted) expected("signal", "an AbortSignal", signal);
    void core.HEAPU8; // Without init(), fail before the download.
    const load = new Load(name, new Requests(headers, signal), signal ?? undefined, onProgress ?? undefined);
    return { load, given: given as Partial<Own> };
  });
  return async (...args) => {
    const { load, given } = start(...args);
    return load.complete(() => load.read(args[0], (reader, stream) => parse(load, reader, stream, given)));
  };
}
