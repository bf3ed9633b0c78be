// Limits on input. Each is well above real use, and turns a runaway file into a quick error.
export const MAX_FILE_BYTES = 16 << 20;
export const MAX_EXPANDED_BYTES = 32 << 20;
export const MAX_DEPTH = 100;
export const MAX_SOURCE_FILES = 100_000;
export const MAX_PROBLEMS = 100;
export const MAX_TEMPLATE_BYTES = 64 << 20;
export const MAX_TEMPLATE_MS = 10_000;

export function mebibytes(bytes: number): string {
  return `${bytes >> 20} MiB`;
}
