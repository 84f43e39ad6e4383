// The inputs and outputs that a model declares.
import type { PlainDType } from "../core/dtype.js";
import { checkRank } from "../io/elements.js";
import { malformed, quote } from "../io/refusal.js";
import { requireDataType } from "./data-types.js";
import type { ModelProto, Opset, ValueInfoProto } from "./proto.js";

/** An input or an output of a model. */
export interface ValueInfo {
  readonly name: string;
  /** Undefined where the file does not say. */
  readonly dtype: PlainDType | undefined;
  /** A dynamic dim is its name, or "?" if it has none. Undefined where the file gives no rank. */
  readonly shape: readonly (number | string)[] | undefined;
  /** It is an array of tensors of this dtype and shape. */
  readonly isSequence?: true;
  /** It may be left out, or as an output, be undefined. */
  readonly isOptional?: true;
}

/** What a model's file says about itself. */
export interface OnnxMetadata {
  readonly producerName: string;
  readonly producerVersion: string;
  readonly domain: string;
  readonly modelVersion: number;
  readonly description: string;
  readonly graphName: string;
  readonly irVersion: number;
  /** Versions by domain. The default domain is "". */
  readonly opsets: Readonly<Record<string, number>>;
  /** The file's `metadata_props`. */
  readonly properties: Readonly<Record<string, string>>;
}

export const domainOf = ({ domain = "" }: { domain?: string }): string => (domain === "ai.onnx" ? "" : domain);

export const versionsOf = (opsets: Opset[] = []): [string, number][] =>
  opsets.map((opset) => [domainOf(opset), opset.version ?? 0]);

export function valueInfoOf({ name = "", type }: ValueInfoProto, role: string): ValueInfo {
  const what = `the ${role} ${quote(name)}`;
  const present = type?.optional ? type.optional.item : type;
  const item = present?.sequence ? present.sequence.item : present;
  if (item && (item.other || item.sequence || item.optional))
    malformed(`${what} is neither a tensor nor a sequence of tensors, which is not supported`);
  const { dataType, shape: declared } = item?.tensor ?? {};
  // Paddle writes -1 for a dynamic dim.
  const shape = declared && (declared.dims ?? []).map(({ size = -1, name: dim }) => (size >= 0 ? size : dim || "?"));
  checkRank(shape?.length ?? 0, what);
  if (shape?.some((size) => Number(size) >= 2 ** 31 && typeof size === "number"))
    malformed(`${what} has a dim of 2^31 or more`);
  return Object.freeze({
    name,
    dtype: dataType ? requireDataType(dataType, what).dtype : undefined,
    shape: Object.freeze(shape),
    ...(present?.sequence && { isSequence: true as const }),
    ...(type?.optional && { isOptional: true as const }),
  });
}

export const metadataOf = (model: ModelProto): OnnxMetadata =>
  Object.freeze({
    producerName: model.producerName ?? "",
    producerVersion: model.producerVersion ?? "",
    domain: model.domain ?? "",
    modelVersion: model.modelVersion ?? 0,
    description: model.description ?? "",
    graphName: model.graph?.name ?? "",
    irVersion: model.irVersion ?? 0,
    opsets: Object.fromEntries(versionsOf(model.opsets)),
    properties: Object.fromEntries((model.properties ?? []).map(({ key = "", value = "" }) => [key, value])),
  });
