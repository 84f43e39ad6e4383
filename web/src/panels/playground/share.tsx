import { useEffect, useState } from "preact/hooks";

/** Each new `shared` object is copied. Where the clipboard is refused, the visitor copies from the field. */
export function ShareLink({ shared }: { shared: { link: string } }) {
  const [copied, setCopied] = useState<object>();
  useEffect(() => {
    navigator.clipboard?.writeText(shared.link).then(
      () => setCopied(shared),
      () => {},
    );
  }, [shared]);
  return (
    <label class="notice share">
      {copied === shared ? "Link copied" : "Link to share"}
      <input type="text" readOnly value={shared.link} onFocus={({ currentTarget }) => currentTarget.select()} />
    </label>
  );
}
