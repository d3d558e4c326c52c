// Something that is read from the server: its value, or why there is none yet.

import { batch, signal } from "@preact/signals";
import { useLayoutEffect, useMemo } from "preact/hooks";
import { Refusal } from "./refusal";

export class Resource<Value> {
  readonly data = signal<Value>();
  readonly error = signal<Refusal>();
  private latest = 0;

  constructor(private readonly read: () => Promise<Value>) {}

  /** Keeps the old value until the new one is there. Only the last call's answer counts. */
  readonly load = async (): Promise<void> => {
    const turn = ++this.latest;
    this.error.value = undefined;
    try {
      const value = await this.read();
      if (turn === this.latest) this.data.value = value;
    } catch (error) {
      if (turn === this.latest) this.error.value = Refusal.of(error);
    }
  };

  /** Takes a value that is newer than any read under way. */
  set(value: Value | undefined): void {
    this.latest++;
    batch(() => {
      this.data.value = value;
      this.error.value = undefined;
    });
  }
}

/** A resource that is read anew whenever `key` changes. */
export function useResource<Value>(key: string, read: () => Promise<Value>): Resource<Value> {
  const resource = useMemo(() => new Resource(read), [key]);
  useLayoutEffect(() => void resource.load(), [resource]);
  return resource;
}
