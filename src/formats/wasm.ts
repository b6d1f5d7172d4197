// The project's own WebAssembly, which `npm run build` compiles from the folders named `assembly`.
import { readFileSync } from "node:fs";

/** Node's types leave WebAssembly out. */
declare const WebAssembly: {
  Module: new (bytes: Uint8Array) => object;
  Memory: new (size: { initial: number; maximum: number }) => { buffer: ArrayBuffer };
  Instance: new (module: object, imports: object) => { exports: object };
};

const MEMORY_UNIT = 64 * 1024;

/** A module keeps its own data from `MODULE_DATA.start` on, and the build holds it to that stretch. */
export const MODULE_DATA = { start: 4 * 1024, end: 32 * 1024 };

export interface WasmInstance<Code> {
  code: Code;
  bytes: Buffer;
}

/**
 * Compiles a module, and returns what makes an instance with so many bytes of memory. That takes up room only as far as
 * it is used. It never grows, since that would make V8 check every typed array of the thread at each read.
 */
export function compileWasm<Code>(file: URL): (size: number) => WasmInstance<Code> {
  const compiled = new WebAssembly.Module(readFileSync(file));
  return (size) => {
    const units = Math.ceil(size / MEMORY_UNIT);
    const memory = new WebAssembly.Memory({ initial: units, maximum: units });
    const { exports } = new WebAssembly.Instance(compiled, { env: { memory } });
    return { code: { ...exports } as Code, bytes: Buffer.from(memory.buffer) };
  };
}
