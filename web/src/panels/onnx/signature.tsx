import type { ValueInfo } from "smolder-tensor/onnx";
import { Scroller } from "../../ui/parts.js";
import { type Choices, type Filling, fillingOf } from "./defaults.js";

const typeOf = ({ dtype, shape, isSequence }: ValueInfo): string =>
  `${isSequence ? "sequence of " : ""}${dtype ?? "any dtype"} ${shape ? `[${shape.join(", ")}]` : "of any shape"}`;

const hintOf = (filling: Filling): string =>
  filling === "positions" ? "0, 1, 2…" : /^\d+$/.test(filling) ? `All ${filling}` : `Random, ${filling}`;

function Name({ value }: { value: ValueInfo }) {
  return (
    <span>
      <b>{value.name}</b> <code>{typeOf(value)}</code>
    </span>
  );
}

interface Props {
  inputs: readonly ValueInfo[];
  /** The names of those that a file gives. */
  given: string[];
  choices: Choices;
  onChange: (choices: Choices) => void;
}

export function Inputs({ inputs, given, choices, onChange }: Props) {
  const { sizes, values } = choices;
  return (
    <>
      <Scroller label="Inputs">
        <div class="signature">
          {inputs.map((input) => (
            <label key={input.name}>
              <Name value={input} />
              <input
                type="text"
                disabled={given.includes(input.name)}
                placeholder={given.includes(input.name) ? "From your file" : hintOf(fillingOf(input))}
                value={given.includes(input.name) || !Object.hasOwn(values, input.name) ? "" : values[input.name]}
                onInput={({ currentTarget }) =>
                  onChange({ ...choices, values: { ...values, [input.name]: currentTarget.value } })
                }
              />
            </label>
          ))}
        </div>
      </Scroller>
      <div class="sizes">
        {Object.entries(sizes).map(([name, size]) => (
          <label key={name} class="field">
            {name}
            <input
              type="text"
              inputMode="numeric"
              value={size}
              onInput={({ currentTarget }) =>
                onChange({ ...choices, sizes: { ...sizes, [name]: currentTarget.value } })
              }
            />
          </label>
        ))}
      </div>
    </>
  );
}

export function Outputs({ outputs }: { outputs: readonly ValueInfo[] }) {
  return (
    <Scroller label="Outputs">
      <div class="signature">
        {outputs.map((output) => (
          <Name key={output.name} value={output} />
        ))}
      </div>
    </Scroller>
  );
}
