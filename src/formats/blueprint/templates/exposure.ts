/** Why a secret is refused in a command line, whether that shows when the blueprint is read or when it is filled in. */
export function exposure(what: string): string {
  return `anyone on the host could read ${what} in a command line; pass it in "env", or in a file`;
}
