// Small line drawings, in the colour of the text around them.

const PATHS = {
  person: "M8 8a2.7 2.7 0 1 0 0-5.4A2.7 2.7 0 0 0 8 8Zm-5 5.5c.7-4 9.3-4 10 0",
  theme: "M13.5 9.5A5.8 5.8 0 0 1 6.5 2.5a5.8 5.8 0 1 0 7 7Z",
  close: "m4 4 8 8m0-8-8 8",
  outside: "M9.5 2.5h4v4m0-4L8 8m4 2v3.5H2.5V4H6",
  filter: "M2 4h12M4.5 8h7M7 12h2",
  keys: "M1.5 4h13v8h-13ZM4 6.5h0m2.7 0h0m2.6 0h0m2.7 0h0M5 9.5h6",
};

/** Without a label it is decoration. */
export function Icon({ name, label }: { name: keyof typeof PATHS; label?: string }) {
  return (
    <svg class="icon" viewBox="0 0 16 16" role="img" aria-label={label} aria-hidden={!label}>
      <path d={PATHS[name]} />
    </svg>
  );
}
