import { useId } from "preact/hooks";

interface Field<Value> {
  label: string;
  value: Value;
  onChange: (value: Value) => void;
  disabled?: boolean;
}

/** Each value, with its name. */
type Named<Value> = { options: readonly (readonly [Value, string])[] };

export const named = <Value extends string | number>(values: readonly Value[]) =>
  values.map((value) => [value, String(value)] as const);

export function Choice<Value>({ label, value, onChange, options, disabled }: Field<Value> & Named<Value>) {
  const group = useId();
  return (
    <fieldset class="field" disabled={disabled}>
      <legend>{label}</legend>
      <div class="segments">
        {options.map(([option, name]) => (
          <label key={name} class="covered">
            <input type="radio" name={group} checked={option === value} onChange={() => onChange(option)} />
            {name}
          </label>
        ))}
      </div>
    </fieldset>
  );
}

export function Select<Value>({ label, value, onChange, options, disabled }: Field<Value> & Named<Value>) {
  const id = useId();
  return (
    <div class="field">
      <label for={id}>{label}</label>
      <select
        id={id}
        disabled={disabled}
        onChange={({ currentTarget }) => onChange(options[currentTarget.selectedIndex][0])}
      >
        {options.map(([option, name]) => (
          <option key={String(option)} selected={option === value}>
            {name}
          </option>
        ))}
      </select>
    </div>
  );
}

export function Slider({ label, onChange, ...input }: Field<number> & { min: number; max: number; step?: number }) {
  const id = useId();
  return (
    <div class="field slider">
      <label for={id}>{label}</label>
      <span aria-hidden="true">{input.value}</span>
      <input id={id} type="range" {...input} onInput={({ currentTarget }) => onChange(currentTarget.valueAsNumber)} />
    </div>
  );
}

export function Switch({ label, value, onChange, disabled }: Field<boolean>) {
  return (
    <label class="switch">
      <input type="checkbox" checked={value} disabled={disabled} onChange={() => onChange(!value)} />
      {label}
    </label>
  );
}
