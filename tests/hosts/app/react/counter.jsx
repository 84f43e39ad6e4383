import { useState } from "react";
import { init, ones } from "smolder-tensor";

await init();

export function Counter() {
  const [values, setValues] = useState(() => ones([3]));
  return <Total values={values} onClick={() => setValues((old) => old.add(1))} />;
}

function Total({ values, onClick }) {
  return (
    <button type="button" onClick={onClick}>
      sum {values.sum().item()}
    </button>
  );
}
