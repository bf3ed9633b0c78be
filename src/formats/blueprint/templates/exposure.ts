/** The error for a secret in a command line, whether it is found when the blueprint is read or when it is filled in. */
export function exposure(what: string): string {
  return `anyone on the host could read ${what} in a command line; pass it in "env", or in a file`;
}
