import type { ComponentChildren } from "preact";
import { useState } from "preact/hooks";

interface Props {
  label: string;
  accept?: string;
  multiple?: boolean;
  onFile: (file: File, ...others: File[]) => void;
  /** A file may be dropped on these too. */
  children?: ComponentChildren;
}

export function FileDrop({ label, accept, multiple, onFile, children }: Props) {
  const [isOver, setOver] = useState(false);
  const take = (files?: FileList | null) => files?.[0] && onFile(files[0], ...[...files].slice(1));
  const dragging = (isNowOver: boolean) => (event: DragEvent) => {
    if (!event.dataTransfer?.types.includes("Files")) return;
    event.preventDefault();
    setOver(isNowOver);
    if (event.type === "drop") take(event.dataTransfer.files);
  };
  return (
    // biome-ignore lint/a11y/noStaticElementInteractions: the input inside does the same by keyboard.
    <div
      class="drop"
      data-over={isOver}
      onDragOver={dragging(true)}
      onDragLeave={dragging(false)}
      onDrop={dragging(false)}
    >
      {children}
      <label class="covered">
        <input
          type="file"
          accept={accept}
          multiple={multiple}
          onChange={({ currentTarget }) => {
            take(currentTarget.files);
            // Or the same file could not be chosen again.
            currentTarget.value = "";
          }}
        />
        <span>
          <b>{label}</b> or drop one here
        </span>
      </label>
    </div>
  );
}
